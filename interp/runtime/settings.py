"""What a user can choose when loading a model."""

import os

BACKENDS = ("native", "reference")
PRECISIONS = ("float32", "bfloat16")


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
