"""Conversions of ONNX nodes. Attributes come with the defaults of the model's opset."""
