"""Vectorised numpy kernels: arrays and numbers in, arrays out. Nothing here knows a graph."""
