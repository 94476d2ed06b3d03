"""Runs graphs: plans them for given shapes, places their tensors, and calls the backends."""
