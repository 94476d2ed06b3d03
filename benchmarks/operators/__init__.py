"""Time every operator on its own against LiteRT: `python -m benchmarks.operators --help`."""
