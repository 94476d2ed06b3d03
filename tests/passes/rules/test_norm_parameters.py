from interp.passes.rules import norm_parameters
from tests.passes.nets import assert_declines, assert_fires, cases


def instance(n, *parameters, **options):
    return n.INSTANCE_NORM(n.x(3, 3, 3, 3), *parameters, **options)


@cases(
    scale_and_shift=lambda n: n.ADD(n.MUL(instance(n), n.random(3)), 0.5, activation="RELU"),
    second_scale=lambda n: n.MUL(instance(n, n.random(3)), 2.0),
    computed=lambda n: n.MUL(n.x(3, 1, 1, 3), instance(n)),
    reshaped=lambda n: n.MUL(n.RESHAPE(n.LAYER_NORM(n.x(2, 6)), [2, 2, 3]), n.random(2, 1)),
    channels_first=lambda n: n.MUL(n.INSTANCE_NORM(n.x(3, 3, 3)), n.random(3, 1)),
)
def test_fold_into_normalization(make):
    operations = assert_fires(norm_parameters.fold_into_normalization, make).main.operations
    assert not {"MUL", "ADD"} & {operation.kind for operation in operations}


@cases(
    scale_after_shift=lambda n: n.MUL(instance(n, None, n.random(3)), 2.0),
    after_an_activation=lambda n: n.MUL(instance(n, activation="RELU6"), 2.0),
    second_computed_scale=lambda n: n.MUL(instance(n, n.x(3)), 2.0),
    along_the_width=lambda n: n.MUL(instance(n), n.random(3, 1)),
    residual=lambda n: n.ADD(n.LAYER_NORM(x := n.x(2, 3)), x),
    itself=lambda n: n.MUL(y := n.LAYER_NORM(n.x(1, 3)), y),
    vector_that_is_not_the_channels=lambda n: n.MUL(n.INSTANCE_NORM(n.x(3, 3, 3)), n.x(3)),
    adds_samples=lambda n: n.MUL(n.INSTANCE_NORM(n.x(1, 2, 2, 3)), n.x(2, 1, 1, 3)),
    reshape_mixes_channels=lambda n: n.MUL(n.RESHAPE(n.LAYER_NORM(n.x(2, 3)), [3, 2]), n.random(2)),
    dynamic_channels=lambda n: n.MUL(n.LAYER_NORM(n.x(2, None)), 2.0),
)
def test_fold_into_normalization_declines(make):
    assert_declines(norm_parameters.fold_into_normalization, make)


def test_fuse_normalization_activation():
    rule = norm_parameters.fuse_normalization_activation
    assert_fires(rule, lambda n: n.TANH(instance(n)), "INSTANCE_NORM")
    assert_declines(rule, lambda n: n.TANH(instance(n, activation="RELU")))


def scaled_rows(n, rows, shape, k):
    return n.MUL(n.RESHAPE(n.LAYER_NORM(n.x(*rows)), shape), n.random(*k))


def test_recover_channels_first_norm():
    rule = norm_parameters.recover_channels_first_norm
    instances = assert_fires(rule, lambda n: scaled_rows(n, (8, 6), [2, 4, 6], (4, 1)))
    groups = assert_fires(rule, lambda n: scaled_rows(n, (None, 2, 12), [-1, 4, 6], (4, 1)))
    assert instances.main.operations[1].kind == "INSTANCE_NORM"
    assert groups.main.operations[1].options["groups"] == 2


@cases(
    along_another_axis=lambda n: scaled_rows(n, (8, 6), [2, 4, 6], (6,)),
    rows_span_samples=lambda n: scaled_rows(n, (3, 16), [2, 4, 6], (4, 1)),
    rows_split_channels=lambda n: scaled_rows(n, (6, 8), [2, 4, 6], (4, 1)),
)
def test_recover_channels_first_norm_declines(make):
    assert_declines(norm_parameters.recover_channels_first_norm, make)


@cases(
    layer=lambda n: n.LAYER_NORM(n.RESHAPE(n.x(2, 3, 4), [6, 4]), n.random(4), axis=1),
    instance=lambda n: n.INSTANCE_NORM(n.RESHAPE(n.x(None, 2, 3, 4), [-1, 6, 1, 4])),
)
def test_normalize_before_reshape(make):
    module = assert_fires(norm_parameters.normalize_before_reshape, make)
    assert module.main.operations[-1].kind == "RESHAPE"


@cases(
    other_rows=lambda n: n.LAYER_NORM(n.RESHAPE(n.x(2, 6), [3, 4])),
    two_axes=lambda n: n.LAYER_NORM(n.RESHAPE(n.x(6, 4), [2, 3, 4]), axis=1),
    gamma_for_each_row=lambda n: n.LAYER_NORM(n.RESHAPE(n.x(2, 3, 4), [6, 4]), n.random(6, 1)),
    other_samples=lambda n: n.INSTANCE_NORM(n.RESHAPE(n.x(2, 2, 3, 4), [1, 4, 3, 4])),
    rank_3_is_channels_first=lambda n: n.INSTANCE_NORM(n.RESHAPE(n.x(2, 6, 4), [2, 2, 3, 4])),
)
def test_normalize_before_reshape_declines(make):
    assert_declines(norm_parameters.normalize_before_reshape, make)
