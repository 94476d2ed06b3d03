import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import interp
from interp import Quantization
from interp.tools.report import report
from interp.tools.report.ranges import tensor_ranges
from tests.runtime.small_models import floats, identity

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = '"></td></title></svg><script>window.ran = true</script><img src=x onerror="window.ran=1">'


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the test-heavy extra")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_page()
        browser.close()


def marked_up_report():
    module = interp.formats.read_model(EXAMPLES / "digits.tflite")
    module.description = module.main.name = MARKUP
    for tensor in module.main.tensors():
        tensor.name = MARKUP
    return report(interp.load(module), np.load(EXAMPLES / "digit.npy"), title=MARKUP, runs=3)


def test_text_from_the_model_is_escaped():
    html = marked_up_report()
    assert (html.count("<script>"), html.count("<img")) == (1, 0)


@pytest.mark.heavy
def test_in_a_browser(page, tmp_path):
    path, requests, errors = tmp_path / "report.html", [], []
    path.write_text(marked_up_report(), "utf-8")
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(path.as_uri())
    assert page.inner_text("h1") == MARKUP
    assert page.evaluate("window.ran") is None
    for chart in "#time", "#arena":
        assert max(box.bounding_box()["height"] for box in page.locator(f"{chart} rect").all()) > 50

    def macs_after_a_click():
        page.get_by_role("button", name="MACs").click()
        cells = page.locator("#layers td:nth-child(6)").all_inner_texts()
        return [int(cell.replace(",", "") or 0) for cell in cells]

    descending, ascending = macs_after_a_click(), macs_after_a_click()
    assert ascending == sorted(descending) == descending[::-1] != descending
    assert (requests, errors) == ([path.as_uri()], [])


def test_ranges():
    model = interp.load(identity((4,), np.int8, Quantization.of(0.5, -128)), "reference")
    trace = model.trace(floats(0, 0, 3, 500))
    [seen], [unseen] = (tensor_ranges(trace, is_real) for is_real in (True, False))
    assert (seen.limits, seen.seen, seen.at_limits) == ((0, 127.5), (0, 127.5), 0.25)
    assert (unseen.limits, unseen.seen) == ((0, 127.5), None)


def test_a_model_without_operations():
    assert "Layers" in report(interp.load(identity((1,), np.float32), "reference"), runs=1)


def test_the_command(cli, monkeypatch):
    np.save("a.npy", np.float32([[np.nan, 1]]))
    cli("report model.tflite a.npy b.npy --runs 1 -o report.html")
    assert "1 NaN of 2 values" in Path("report.html").read_text("utf-8")
    cli("report model.tflite -o model.tflite", status=2)
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert "interp[report]" in cli("report model.tflite -o report.html", status=1)
