"""For each kind of plan: choose kernels and tiles, and pack the constants that they read."""
