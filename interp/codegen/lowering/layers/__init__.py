"""Lowerings of convolutions and matrix products: algorithms, tiles and packed weights."""
