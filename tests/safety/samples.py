import numpy as np

from interp import Builder


def dense_chain(length, width=4, batch=1):
    """Layers that no pass merges."""
    rng, builder = np.random.default_rng(0), Builder()
    x = builder.input("x", (batch, width))
    for _ in range(length):
        weights = rng.normal(0, width**-0.5, (width, width)).astype(np.float32)
        x = builder.op(
            "FULLY_CONNECTED", x, weights, None, fused_activation_function="RELU_N1_TO_1"
        )
    return builder.module(x)


def endless_loop():
    """Doubles an integer until it is at least 10, which 0 never is."""
    condition, body, main = Builder("condition"), Builder("body"), Builder()
    graphs = {
        "cond_subgraph_index": condition.graph(
            condition.op("LESS", condition.input("n", (), np.int32), 10)
        ),
        "body_subgraph_index": body.graph(body.op("MUL", body.input("n", (), np.int32), 2)),
    }
    return main.module(main.op("WHILE", main.input("n", (), np.int32), **graphs))


def feed_for(runner, seed):
    """Values are small, so that they often make sense as indices and sizes."""
    values = np.random.default_rng(seed).choice([0, 1, 1, 2, 3], 101)
    return [
        np.full(port.shape, b"a", object)
        if port.dtype.hasobject
        else np.resize(values.astype(port.dtype), port.shape)
        for port in runner.inputs
    ]
