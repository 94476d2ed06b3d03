"""LiteRT's Python API, in place of `ai_edge_litert`, `tflite_runtime` or `tf.lite`."""

from types import SimpleNamespace

from interp.litert.interpreter import Interpreter, OpResolverType, SignatureRunner, load_delegate

# Where `tf.lite` has them.
experimental = SimpleNamespace(OpResolverType=OpResolverType, load_delegate=load_delegate)

__all__ = ["Interpreter", "OpResolverType", "SignatureRunner", "experimental", "load_delegate"]
