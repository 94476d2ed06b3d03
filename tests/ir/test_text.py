import contextlib
import random
import textwrap

import pytest

from interp.errors import ModelError
from interp.formats import write_tflite
from interp.ir import text
from interp.ir.parser import parse_module
from interp.ir.text import format_module, format_operation
from tests.ir.samples import chain, everything


def test_an_operation_is_one_line():
    assert format_operation(chain().main.operations[0]) == "%t: float32[2] = ADD(%x, %k) #0"


def test_the_documented_example_prints_as_it_is_written():
    example = textwrap.dedent(text.__doc__.split("\n\n")[1])
    assert format_module(parse_module(example)) == example


def test_complete_text_loses_nothing():
    module = everything()
    assert write_tflite(parse_module(format_module(module, complete=True))) == write_tflite(module)


def test_text_from_the_model_is_escaped():
    printed = format_module(everything())
    assert printed.isascii()
    assert printed.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("%y: float32[2] = ABS(%z)", "line 3: the tensor '%z' is not declared"),
        ("%y: float33[2] = ABS(%x)", "line 3: there is no type 'float33'"),
        ("%y: float32[2] = ABS(%x", r"line 3: expected '\)'"),
        ("input %x: int8[]", "line 3: expected the name of a new tensor"),
        ("input %y: int8[] {scal=1}", "line 3: unknown field 'scal'"),
        ("constant %k: int8[20] = ...", "line 3: data was left out"),
        ("constant %k: int8[3] = (1, 2)", "line 3: cannot reshape"),
        ("%x = ABS(%x)", "writes 'x', which is an input"),
        ("_ = CALL() {subgraph=@other}", "not in the module"),
    ],
)
def test_an_error_names_its_place(line, message):
    with pytest.raises(ModelError, match=message):
        parse_module(f"graph @main {{\n input %x: float32[2]\n {line}\n}}")


def test_damaged_text_raises_nothing_but_model_errors():
    rng = random.Random(0)
    original = format_module(everything(), complete=True)
    for _ in range(500):
        cut, paste = rng.randrange(len(original)), rng.randrange(len(original))
        pasted = original[paste : paste + rng.randrange(6)]
        with contextlib.suppress(ModelError):
            format_module(
                parse_module(original[:cut] + pasted + original[cut + rng.randrange(6) :])
            )
