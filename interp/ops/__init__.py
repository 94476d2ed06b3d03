"""The operators. Each family's file registers a `prepare` that returns a plan with `invoke`."""
