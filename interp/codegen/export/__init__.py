"""Compile a whole model ahead of time, for another machine."""
