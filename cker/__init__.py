"""Vectorised numpy kernels: arrays and numbers in, arrays out. Nothing here knows a graph."""

from cker.normalization import batch_norm, instance_norm

__all__ = ["batch_norm", "instance_norm"]
