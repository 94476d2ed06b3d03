import numpy as np
import pytest

import interp
from interp.passes import PatternError, Rule, register, rule, unregister
from tests.passes.nets import (
    FINE,
    assert_declines,
    assert_fires,
    build,
    cases,
    kinds,
    only,
    rewritten,
)
from tests.passes.test_pattern import LISTING

double_negation = Rule("double_negation", "y = NEG(NEG(x))", lambda m: m.x)
doubling = Rule("doubling", "y = MUL(x, 2)", lambda m: m.op("ADD", m.x, m.x))


def found_by(text, make, *names):
    """What the names stand for in the first match, or None."""
    seen = []
    only(Rule("spy", text, lambda m: seen.append([getattr(m, n) for n in names])))(build(make))
    return seen[0] if seen else None


@cases(right=lambda n: n.MUL(n.x(3), 2.0), left=lambda n: n.MUL(2.0, n.x(3)))
def test_commutative_operands_match_either_way(make):
    assert_fires(doubling, make, "ADD")


@cases(
    other_number=lambda n: n.MUL(n.x(3), 2.001),
    not_a_scalar=lambda n: n.MUL(n.x(2), [2.0, 3.0]),
    computed=lambda n: n.MUL(n.x(3), n.x()),
    unmentioned_option=lambda n: n.MUL(n.x(3), 2.0, activation="RELU"),
    quantised=lambda n: n.MUL(n.x(3, dtype=np.int8), n.constant(np.int8(2), FINE)),
    state=lambda n: n.MUL(n.variable((3,)), 2.0),
)
def test_what_does_not_match(make):
    assert_declines(doubling, make)


def test_other_operands_keep_their_order():
    assert found_by("y = SUB(x, %k)", lambda n: n.SUB(n.x(3), 5.0), "k") == [5.0]
    assert found_by("y = SUB(x, %k)", lambda n: n.SUB(5.0, n.x(3))) is None


def test_a_repeated_name_is_one_tensor():
    assert found_by("y = MUL(x, x)", lambda n: n.MUL(*[n.x(3)] * 2)) == []
    assert found_by("y = MUL(x, x)", lambda n: n.MUL(n.x(3), n.x(3))) is None


@pytest.mark.parametrize(
    ("options", "matches"),
    [
        ("", False),
        (", alpha=0.3", True),
        (", alpha=0.2", False),
        (", alpha=*", True),
        (", ...", True),
    ],
)
def test_options(options, matches):
    found = found_by(f"y = LEAKY_RELU(x{options})", lambda n: n.LEAKY_RELU(n.x(3), alpha=0.3))
    assert (found is not None) == matches


def test_defaults_are_filled_in_before_options_are_compared():
    module = build(lambda n: n.MUL(n.x(3), 2.0))
    module.main.operations[0].options.clear()
    spelled = Rule("spelled", "y = MUL(x, 2, activation=NONE)", lambda m: m.op("ADD", m.x, m.x))
    assert only(spelled)(module).changed


def test_optional_operands_and_operations():
    text = "y = FULLY_CONNECTED(MUL?(x, %k), w: const, bias?)"
    assert found_by(text, lambda n: n.FULLY_CONNECTED(n.x(1, 2), n.random(2, 2)), "k", "bias") == [
        None,
        None,
    ]
    scaled = found_by(text, lambda n: n.FULLY_CONNECTED(n.MUL(n.x(1, 2), 4.0), n.random(2, 2)), "k")
    assert scaled == [4.0]


def test_the_default_writer_orders_inputs_as_declared_and_turns_captures_into_options():
    text = "inputs b, a\ny = MUL(SUB(a, b), -1, activation=%activation)"
    make = lambda n: n.MUL(n.SUB(n.x(3), n.x(3)), -1.0, activation="RELU")  # noqa: E731
    assert_fires(Rule("swap", text, "SUB"), make, "SUB")


def test_a_listing_matches():
    def hook(m):
        return m.op("MUL", m.op("SUB", m.b, m.a), -m.factor) if m.factor > 0 else None

    assert_fires(Rule("listed", LISTING, hook), lambda n: n.MUL(n.SUB(n.x(3), n.x(3)), 2.0))


def test_an_inner_value_with_an_outside_reader_prevents_a_match_unless_it_is_shared():
    def make(n):
        inner = n.NEG(n.x(3))
        return n.ADD(n.NEG(inner), inner)

    assert_declines(double_negation, make)
    assert_fires(Rule("shared", "y = NEG(NEG(x))", lambda m: m.x, shared=True), make, "NEG ADD")


def test_an_inner_value_that_is_an_output_prevents_a_match():
    assert_declines(double_negation, lambda n: (n.ABS(n.NEG(inner := n.NEG(n.x(3)))), inner))


def test_an_output_keeps_its_name_when_an_earlier_value_stands_for_it():
    def make(n):
        earlier = n.ABS(n.x(3))
        return n.NEG(n.NEG(earlier)), n.EXP(earlier)

    assert_fires(double_negation, make, "ABS EXP")


@cases(
    an_input=lambda n: n.NEG(n.NEG(n.x(3))),
    another_output=lambda n: (y := n.ABS(n.x(3)), n.NEG(n.NEG(y))),
)
def test_an_output_is_never_merged_with(make):
    assert_declines(double_negation, make)


@rule("outputs s, d\ns = ADD(a, b)\nd = SUB(a, b)")
def butterfly(m):
    total = m.op("ADD_N", m.a, m.b)
    return total, m.op("ADD_N", m.a, m.op("NEG", m.b))


def test_several_outputs_are_replaced_ahead_of_their_first_reader():
    def make(n):
        a, b = n.x(3), n.x(3)
        return n.ABS(n.ADD(b, a)), n.SUB(a, b)

    assert_fires(butterfly, make, "ADD_N NEG ADD_N ABS")


def test_outputs_are_not_replaced_where_that_would_make_a_cycle():
    def make(n):
        first = n.NEG(n.x(3))
        return n.ADD(first, n.ABS(first))

    def hook(m):
        return m.op("MUL", m.x, -1.0), m.op("SUB", m.other, m.x)

    assert_declines(Rule("cyclic", "outputs t, y\nt = NEG(x)\ny = ADD(t, other)", hook), make)


@pytest.mark.parametrize("used", [1, 2])
def test_an_output_is_trimmed_only_if_it_is_unused(used):
    first_half = Rule("first_half", "y, _ = SPLIT(0, x)", lambda m: m.op("SLICE", m.x, [0], [2]))
    module, _ = rewritten(
        lambda n: n.multi_op("SPLIT", 2, 0, n.x(4), num_splits=2)[:used], only(first_half)
    )
    assert kinds(module) == ["SLICE" if used == 1 else "SPLIT"]


def test_the_lowest_priority_goes_first_and_a_guard_passes_the_turn_on():
    def to(kind, priority, **settings):
        return Rule(kind, "y = RELU(x)", kind, priority=priority, **settings)

    module = build(lambda n: n.RELU(n.x(3)))
    only(to("EXP", 10), to("ABS", 5), to("NEG", 0, guard=lambda m: m.x.rank > 1))(module)
    assert kinds(module) == ["ABS"]


def test_rules_of_a_group_see_each_other_s_operations_which_keep_all_origins():
    flip = Rule("flip", "y = MUL(x, -1)", lambda m: m.op("NEG", m.x))
    square = Rule("square", "y = NEG(SUB(a, b))", lambda m: m.op("SUB", m.b, m.a))
    module, report = rewritten(lambda n: n.MUL(n.SUB(n.x(3), n.x(3)), -1.0), only(square, flip))
    [operation] = module.main.operations
    assert report.rewrites == {"flip": 1, "square": 1}
    assert [origin.label for origin in operation.origins] == ["SUB #0", "MUL #1"]


@pytest.mark.parametrize(
    ("hook", "reason"),
    [
        (lambda m: m.op("ADD", m.x, [1.0, 2.0]), "do not broadcast"),
        (lambda m: m.op("RESHAPE", m.x, [3, 1]), "their types differ"),
        (lambda m: [m.x, m.x], "expected 1 value(s), found 2"),
    ],
)
def test_an_unsound_replacement_is_refused_and_reported(hook, reason):
    _, report = rewritten(lambda n: n.ABS(n.x(3)), only(Rule("unsound", "y = ABS(x)", hook)))
    [refusal] = report.passes[0].refusals
    assert not report.changed
    assert refusal.startswith("unsound at ABS #0")
    assert reason in refusal


def test_new_tensors_know_their_dynamic_axes():
    def hook(m):
        return m.op("TRANSPOSE", m.op("ABS", m.op("TRANSPOSE", m.op("NEG", m.x), (1, 0))), (1, 0))

    module = assert_fires(
        Rule("detour", "y = ABS(NEG(x))", hook), lambda n: n.ABS(n.NEG(n.x(None, 2)))
    )
    assert module.main.operations[1].outputs[0].shape_signature == (2, -1)


def test_a_shape_that_only_a_run_can_tell_prevents_a_match():
    assert_declines(
        doubling, lambda n: n.MUL(n.CAST(n.WHERE(n.x(4), dtype=np.int64), dtype="f4"), 2.0)
    )


def test_rules_that_undo_each_other_are_stopped():
    with pytest.raises(PatternError, match="'endless' keeps rewriting ABS #0"):
        only(Rule("endless", "y = ABS(x)", "ABS"))(build(lambda n: n.ABS(n.x(3))))


def test_a_registered_rule_applies_at_load():
    @register
    @rule("y = SQRT(SQUARE(x))")
    def root_of_square(m):
        return m.op("ABS", m.x)

    try:
        model = interp.load(build(lambda n: n.SQRT(n.SQUARE(n.x(2)))), backend="reference")
    finally:
        unregister(root_of_square)
    assert kinds(model.module) == ["ABS"]
    assert next(iter(model.run(np.float32([-3, 4])).values())).tolist() == [3, 4]


def test_registering_parses_the_pattern_at_once():
    with pytest.raises(PatternError, match="line 1"):
        register(Rule("broken", "y = ABS(", "ABS"))
