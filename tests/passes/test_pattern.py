import re

import pytest

from interp.passes import PatternError
from interp.passes.pattern import parse_pattern

LISTING = """
    7767517
    6 5
    pnnx.Input      input_0  0 1 b
    pnnx.Input      input_1  0 1 a
    prim::Constant  op_0     0 1 k value=%factor
    SUB             op_1     2 1 a b difference activation=*
    MUL             op_2     2 1 difference k out
    pnnx.Output     output   1 0 out
"""


def test_inputs_are_in_order_of_appearance_and_the_last_line_is_the_output():
    pattern = parse_pattern("t = SUB(b, a)  # a comment\n\ny = MUL|DIV(t, %k) | NEG(t)")
    assert (pattern.inputs, list(pattern.outputs), pattern.captures) == (("b", "a"), ["y"], ("k",))
    assert pattern.root_kinds == {"MUL", "DIV", "NEG"}


def test_declarations_set_the_order():
    pattern = parse_pattern("inputs a, b\noutputs y, t\nt = SUB(b, a)\ny = NEG(t)")
    assert (pattern.inputs, list(pattern.outputs)) == (("a", "b"), ["y", "t"])


def test_a_listing_is_the_same_pattern_in_another_layout():
    pattern = parse_pattern(LISTING)
    assert (pattern.inputs, list(pattern.outputs)) == (("b", "a"), ["out"])
    assert (pattern.captures, pattern.root_kinds) == (("factor",), {"MUL"})


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("t = NEG(x)\ny = NGE(t)", 2, "expected a known operator, found 'NGE'"),
        ("y = ADD(x, z", 1, "expected ',' or ')', found the end of the line"),
        ("y = NEG(x) x", 1, "expected the end of the line, found 'x'"),
        ("y NEG(x)", 1, "expected '=', found 'NEG'"),
        ("Y = NEG(x)", 1, "expected a name in lower case"),
        ("y = SOFTMAX(x, bta=1)", 1, "SOFTMAX has no option 'bta', only ['beta']"),
        ("y = SOFTMAX(x, beta=)", 1, "expected an option's value"),
        ("y = NEG(x: constant)", 1, "expected 'const'"),
        ("y = NEG(x)\ny = ABS(y)", 2, "'y' is already in use"),
        ("y = NEG(t)\nt = ABS(y)", 2, "'t' is already in use"),
        ("y = ADD(x, %x)", 1, "expected a new name after %"),
        ("y = ADD(%k, k)", 1, "'k' cannot name an operand"),
        ("t = NEG(x)\ny = ABS(x)", 1, "'t' is neither read nor an output"),
        ("y = NEG(x)\noutputs z", 2, "'z' cannot be one of the outputs"),
        ("inputs y\ny = NEG(x)", 1, "'y' cannot be one of the inputs"),
        ("y = NEG?(x)", 1, "the last line must be an operation"),
        ("y = ABS(NEG?())", 1, "needs an operand to fall back on"),
        ("a, b = SPLIT(*, x) | NEG(x)", 1, "several values must come from one operation"),
        ("| NEG(x)", 1, "an alternative must follow"),
        ("y = NEG(x)\n| ABS(x", 2, "expected ',' or ')'"),
        (LISTING.replace("7767517", "1234"), 1, "expected the magic number 7767517"),
        (LISTING.replace("6 5", "6 4"), 2, "the counts of nodes and values, 6 5"),
        (LISTING.replace("2 1 a b", "3 1 a b"), 6, "that many values"),
        (LISTING.replace("1 difference k", "1 diff k"), 7, "'diff' is not defined"),
        (LISTING.replace("MUL ", "MULL"), 7, "expected a known operator, found 'MULL'"),
    ],
)
def test_a_fault_is_reported_with_its_line(text, line, message):
    with pytest.raises(PatternError, match=re.escape(message)) as caught:
        parse_pattern(text)
    assert str(caught.value).startswith(f"line {line} of the pattern")
    assert str(caught.value).endswith(text.strip().splitlines()[line - 1].strip())


def test_an_empty_pattern_is_refused():
    with pytest.raises(PatternError, match="no operation"):
        parse_pattern("  # nothing")
