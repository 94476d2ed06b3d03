"""A small language for writing kernels: numpy-like values, pointers and loops over LLVM IR."""
