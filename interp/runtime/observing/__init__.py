"""Ways to see what a run does: its summary, its tensors and its timing."""
