import pytest

from interp.ir import Operation
from interp.ir.keys import attribute_key, workload_key
from tests.ir.samples import tensor


def norm(name="x", shape=(1, 4), dtype="float32", is_variable=False, **options):
    x = tensor(name, shape, dtype, is_variable=is_variable)
    return Operation("BATCH_NORM", [x, None], [tensor("y", shape)], {"epsilon": 1e-5} | options)


def test_names_and_the_order_of_options_do_not_count():
    alike = norm("a", axis=1, pad=float("nan")), norm("b", pad=float("nan"), axis=1)
    assert len(set(map(workload_key, alike))) == 1


def test_shapes_count_only_for_the_workload():
    assert attribute_key(norm(shape=(2, 4))) == attribute_key(norm())
    assert workload_key(norm(shape=(2, 4))) != workload_key(norm())


@pytest.mark.parametrize(
    "change", [{"epsilon": 1e-3}, {"training": True}, {"dtype": "float16"}, {"is_variable": True}]
)
def test_options_types_and_modes_count_for_both(change):
    assert attribute_key(norm(**change)) != attribute_key(norm())
    assert workload_key(norm(**change)) != workload_key(norm())
