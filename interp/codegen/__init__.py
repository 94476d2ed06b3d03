"""The native backend's compiler: plans -> launches of kernels -> LLVM IR -> machine code."""
