"""Exporters often mark an image's channels dynamic, though the first convolution fixes them."""

from interp.ir import Graph


def pin_channels(graph: Graph) -> None:
    """Make them static, since no placeholder would suit and no shape would be known."""
    producers = graph.producers()
    for node in graph.operations:
        if node.kind != "onnx::Conv" or len(node.operands) < 2:
            continue
        x, weights, *_ = node.operands
        while x in producers and producers[x].kind in ("onnx::Cast", "onnx::Identity"):
            x = producers[x].operands[0]
        channels = weights.shape[1] * node.options["group"] if weights.rank > 2 else 0
        if x in graph.inputs and 1 in x.dynamic_axes and channels > 0:
            x.shape = (x.shape[0], channels, *x.shape[2:])
            x.dynamic_axes -= {1}
