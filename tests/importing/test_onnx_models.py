"""Small ONNX graphs, against the `onnx` package's evaluator and, once converted, in LiteRT."""

import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

import interp
from interp.tools.convert import convert_model
from tests.importing.checks import assert_close, in_stock_litert, kinds, normal, onnx_model

STATISTICS = {"scale": normal(4), "shift": normal(4) + 1, "mean": -normal(4), "var": normal(4) ** 2}


def evaluate(content, *inputs):
    evaluator = ReferenceEvaluator(onnx.load_from_string(content))
    return evaluator.run(None, dict(zip(evaluator.input_names, inputs)))


def check_everywhere(content, *feeds, tolerance=1e-5):
    model, converted = interp.load(content), convert_model(content).content
    for feed in feeds:
        expected = evaluate(content, *feed)
        assert_close(model.run(*feed), expected, tolerance)
        assert_close(in_stock_litert(converted, *feed), expected, tolerance)
    return model


def small_network(shape):
    return onnx_model(
        f"""g (float[{shape}] x) => (float[] y) {{
            a = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, w)
            b = BatchNormalization (a, scale, shift, mean, var)
            c = Relu (b)
            d = MaxPool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (c)
            e = Resize <mode = "linear"> (d, , twice)
            f = Concat <axis = 1> (e, e)
            h = Conv <group = 8, pads = [1, 1, 1, 1]> (f, depthwise)
            i = GlobalAveragePool (h)
            j = Flatten (i)
            y = Gemm <transB = 1> (j, dense)
        }}""",
        w=normal(4, 3, 3, 3),
        depthwise=normal(8, 1, 3, 3),
        dense=normal(5, 8),
        twice=np.float32([1, 1, 2, 2]),
        **STATISTICS,
    )


@pytest.mark.parametrize("shape", ["1, 3, 16, 16", "n, c, h, w"])
def test_layout_moves_through_a_network(shape):
    others = [[normal(2, 3, 21, 13)]] if "n" in shape else []
    found = kinds(check_everywhere(small_network(shape), [normal(1, 3, 16, 16)], *others))
    assert (found["TRANSPOSE"], found["BATCH_NORM"]) == (1, 0)


def test_an_imported_model_can_be_pickled():
    model, x = interp.load(small_network("n, 3, h, w")), normal(2, 3, 9, 14)
    assert_close(pickle.loads(pickle.dumps(model)).run(x=x), list(model.run(x).values()))


def test_channels_last_leaves_no_transpose():
    content, x = small_network("n, 3, 16, 12"), normal(2, 3, 16, 12)
    converted = convert_model(content, channels_last=True).content
    assert "TRANSPOSE" not in kinds(converted)
    assert_close(in_stock_litert(converted, x.transpose(0, 2, 3, 1).copy()), evaluate(content, x))


@pytest.mark.parametrize("opset", [9, 15])
def test_batch_norm_spellings_bind_operands_by_name(opset):
    text = """g (float[2, 4, 3] x) => (float[] y) {
        y = BatchNormalization <epsilon = 0.5, momentum = 0.3> (x, scale, shift, mean, var) }"""
    model, x = interp.load(onnx_model(text, opset, **STATISTICS), optimize=False), normal(2, 4, 3)
    scale, shift, mean, variance = (vector[:, None] for vector in STATISTICS.values())
    assert kinds(model)["BATCH_NORM"] == 1
    assert_close(model.run(x), [(x - mean) / np.sqrt(variance + 0.5) * scale + shift])


def test_old_training_mode_is_not_dropped():
    text = """g (float[2, 4] x) => (float[] y) {
        y, a, b, c, d = BatchNormalization (x, scale, shift, mean, var) }"""
    with pytest.raises(interp.UnsupportedError, match=r"BatchNormalization.*5 output"):
        interp.load(onnx_model(text, 9, **STATISTICS))


def test_shape_arithmetic_follows_dynamic_axes():
    content = onnx_model(
        """g (float[n, t, 6] x) => (float[] y) {
            shape = Shape (x)
            t = Gather (shape, one)
            end = Unsqueeze (t, zeros)
            positions = Slice (table, zeros, end)
            a = Add (x, positions)
            leading = Slice (shape, zeros, twos)
            target = Concat <axis = 0> (leading, heads)
            b = Reshape (a, target)
            c = Softmax <axis = 1> (b)
            half = Div (t, two)
            kept = Range (zero, half, one)
            rest = Gather <axis = 1> (c, kept)
            y = Concat <axis = 1> (c, rest)
        }""",
        zero=np.int64(0),
        one=np.int64(1),
        two=np.int64(2),
        zeros=np.int64([0]),
        twos=np.int64([2]),
        heads=np.int64([2, -1]),
        table=normal(77, 6),
    )
    check_everywhere(content, [normal(1, 2, 6)], [normal(3, 77, 6)], [normal(2, 5, 6)])


@pytest.mark.parametrize("steps", [3, "t"])
@pytest.mark.parametrize(("kind", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_recurrent_layers_unrolled_and_looped(kind, gates, steps):
    text = f"""g (float[{steps}, n, 4] x) => (float[] y, float[] h) {{
        y, h = {kind} <hidden_size = 5> (x, w, r, b) }}"""
    sizes = {"w": (1, 5 * gates, 4), "r": (1, 5 * gates, 5), "b": (1, 10 * gates)}
    content = onnx_model(text, **{name: normal(*shape) / 2 for name, shape in sizes.items()})
    model = check_everywhere(content, [normal(3, 2, 4)])
    assert ("WHILE" in kinds(model)) == (steps == "t")


def test_branches_and_loops_see_outer_values():
    content = onnx_model(
        """g (float[2] x, int64 count, bool flag) => (float[] last, float[] all) {
            start = If (flag) <
                then_branch = a () => (float[2] p) { p = Neg (x) },
                else_branch = b () => (float[2] q) { q = Identity (x) }>
            last, all = Loop (count, yes, start) <
                body = c (int64 i, bool on, float[2] old) => (bool more, float[2] new, float[2] o) {
                    more = Identity (on)
                    new = Add (old, x)
                    o = Identity (old)
                }>
        }""",
        yes=np.True_,
    )
    model, x = interp.load(content), np.float32([1, 2])
    assert_close(model.run(x, np.int64(2), np.True_), [x, np.stack([-x, 0 * x])])
    assert_close(model.run(x, np.int64(0), np.False_), [x, np.zeros((0, 2), np.float32)])


def test_suppression_of_a_dynamic_number_of_boxes():
    text = """g (float[1, n, 4] boxes, float[1, 3, n] scores) => (float[] kept) {
        rows = NonMaxSuppression (boxes, scores, limit, overlap, threshold)
        chosen = Gather <axis = 1> (rows, last)
        kept = Gather <axis = 1> (boxes, chosen)
    }"""
    numbers = {"overlap": np.float32([0.1]), "threshold": np.float32([0]), "limit": np.int64([4])}
    feeds = [[normal(1, count, 4), normal(1, 3, count)] for count in (20, 3)]
    check_everywhere(onnx_model(text, last=np.int64(-1), **numbers), *feeds)


def test_damaged_files_give_errors():
    content, generator = small_network("n, 3, 16, 16"), np.random.default_rng(0)
    refused = 0
    for _ in range(300):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[generator.integers(2, 500)] = generator.integers(128)
        try:
            interp.load(damaged.tobytes(), backend="reference")
        except interp.Error:
            refused += 1
    assert refused > 100


def test_quantisation_pairs_fold_into_integer_operations():
    def pair(source, result, scale, zero):
        return f"""{result}_q = QuantizeLinear ({source}, {scale}, {zero})
            {result} = DequantizeLinear ({result}_q, {scale}, {zero})"""

    content = onnx_model(
        f"""g (float[1, 3, 9, 9] x) => (float[] y) {{
            {pair("x", "a", "fine", "middle")}
            w = DequantizeLinear <axis = 0> (filters, scales)
            b = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (a, w, bias)
            c = Relu (b)
            {pair("c", "d", "coarse", "low")}
            e = MaxPool <kernel_shape = [2, 2], pads = [1, 1, 1, 1]> (d)
            {pair("e", "f", "coarse", "low")}
            h = Flatten (f)
            m = DequantizeLinear <axis = 1> (matrix, small_scales)
            i = MatMul (h, m)
            {pair("i", "y", "coarse", "middle")}
        }}""",
        19,
        filters=(normal(4, 3, 3, 3) * 30).astype(np.int8),
        matrix=(normal(144, 4) * 30).astype(np.int8),
        scales=np.float32([0.01, 0.02, 0.005, 0.01]),
        small_scales=np.float32([1e-3, 2e-3, 5e-4, 1e-3]),
        bias=normal(4),
        fine=np.float32(0.03),
        coarse=np.float32(0.05),
        middle=np.uint8(128),
        low=np.uint8(3),
    )
    x, model = normal(1, 3, 9, 9), interp.load(content)
    layers = ("CONV_2D", "MAX_POOL_2D", "FULLY_CONNECTED")
    types = [op.outputs[0].dtype for op in model.module.main.operations if op.kind in layers]
    assert types == [np.int8] * 3
    assert (kinds(model)["QUANTIZE"], kinds(model)["DEQUANTIZE"]) == (1, 1)
    for [found] in (model.run(x).values(), in_stock_litert(convert_model(content).content, x)):
        np.testing.assert_allclose(found, evaluate(content, x)[0], atol=0.0501)  # one step


def test_everything_unsupported_is_listed_at_once():
    text = """g (float[1, 1, 4, 4] x, double[2] z) => (float[] y, double[] w) {
        a = Det (x)
        b = Det (a)
        c = Resize <antialias = 1> (b, , x)
        y = Relu <leak = 1> (c)
        w = Exp (z)
    }"""
    with pytest.raises(interp.UnsupportedError) as caught:
        interp.load(onnx_model(text, 18))
    for part in ("Det (2x)", "antialias=1", "'leak'", "onnx::Exp", "float64"):
        assert part in str(caught.value)


@pytest.mark.parametrize(
    ("node", "opset", "message"),
    [
        ("y = Conv <strides = [1]> (x, w)", 17, "2 axes"),
        ("y = Conv <strides = [0, 1]> (x, w)", 17, "positive"),
        ("y = Conv <group = 1.5> (x, w)", 17, "'group'"),
        ("y = Conv (x)", 17, "cannot take"),
        ("y = Relu (nothing)", 17, "'nothing'"),
        ("y = Softmax <axis = 4> (x)", 17, "axis 4"),
        ("y = Upsample <scales = [1.0, 1.0, 2.0, 2.0]> (x)", 7, "Upsample of opset 7"),
        ("y = Relu (x)", 99, "opset 99"),
    ],
)
def test_bad_nodes_are_explained(node, opset, message):
    text = f"g (float[1, 3, 4, 4] x) => (float[] y) {{ {node} }}"
    with pytest.raises(interp.ModelError, match=message):
        interp.load(onnx_model(text, opset, w=normal(2, 3, 1, 1)))


def test_external_weights_stay_within_the_folder(tmp_path):
    content = onnx_model("g (float[3] x) => (float[] y) { y = Add (x, w) }", w=normal(3))
    path = tmp_path / "model" / "m.onnx"
    path.parent.mkdir()
    external = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}
    onnx.save(onnx.load_from_string(content), path, **external)
    assert_close(interp.load(path).run(normal(3)), [2 * normal(3)])
    with pytest.raises(interp.ModelError, match="by its path"):
        interp.load(path.read_bytes())

    outside = (path.parent / "w.bin").rename(tmp_path / "outside.bin")
    (path.parent / "link.bin").symlink_to(outside)
    (path.parent / "short.bin").write_bytes(bytes(11))
    model = onnx.load(path, load_external_data=False)
    faults = dict.fromkeys(("../outside.bin", str(outside), "link.bin"), "out of its folder")
    for location, message in (faults | {"short.bin": "too short", "w.bin": "missing"}).items():
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        with pytest.raises(interp.ModelError, match=message):
            interp.load(path)


def test_loading_tflite_imports_no_importer():
    script = """if True:
        import sys, interp
        interp.load("examples/digits.tflite")
        words = "onnx", "torch", "interp.importers", "importing", "pt2"
        sys.exit(", ".join(name for name in sys.modules if any(w in name for w in words)) or 0)"""
    subprocess.run([sys.executable, "-c", script], check=True)
