"""Conversions of PyTorch's operators. Parameters have the names and order of ATen's schemas.

A result is cast to the type that the program states for it.
"""
