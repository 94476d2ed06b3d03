import pytest

from interp import InputError
from interp.tools.labels import read_labels
from tests.tools.samples import written

LABELS = ["cat", "tench, Tinca tinca", "10 cents"]
LINES = "\n".join(LABELS)


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        f"\ufeff{LINES}\n\n\n".replace("\n", "\r\n"),
        f"Labels\n{LINES}",
        f"My classes, version 2\n\n{LINES}\n\nA note.",
        f"Exported today\nclass_name\n{LINES}",
        f"background\n{LINES}",
        LINES.replace("\n", "\n\n").replace(" ", "\u00a0"),
        'cat,\n"tench, Tinca tinca",\n10 cents,\n,\n',
        "0  cat\n1  tench, Tinca tinca\n2  10 cents",
        "Title\n2;10 cents\n0;cat\n1;tench, Tinca tinca",
        'index,mid,display_name\n0,/m/a,cat\n1,/m/b,"tench, Tinca tinca"\n2,/m/c,10 cents',
        "Title;;\nName;ID;Note\ncat;0;x\ntench, Tinca tinca;1,0;x\n10 cents;2;x\n;;",
    ],
)
def test_ways_to_write_the_same_labels(tmp_path, text):
    assert read_labels(written(tmp_path, "labels.txt", text), 3) == LABELS


def test_names_that_start_with_numbers(tmp_path):
    assert read_labels(written(tmp_path, "l.txt", "10 cents\n20 cents"), 2)[0] == "10 cents"


def test_numbers_may_be_left_out(tmp_path):
    assert read_labels(written(tmp_path, "l.txt", "0 a\n2 c"), 4) == ["a", "", "c", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"My animals\n{LINES}", "4 labels, and the model has 3 classes; delete 'My animals'"),
        ("a\nb", "2 labels, and the model has 3"),
        ("1 a\n2 b\n3 c", "1 to 3, and the model's classes are 0 to 2"),
        ("id,name\n0,a\n0,b", "number of its own"),
        ("\n", "no labels"),
    ],
)
def test_a_file_that_would_mislabel_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_labels(written(tmp_path, "labels.txt", text), 3)
