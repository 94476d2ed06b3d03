"""Kernels of convolutions and matrix products, and their parts."""
