"""What a user can choose when loading a model."""

import os

BACKENDS = ("native", "reference")
PRECISIONS = ("float32", "bfloat16")


def usable_cpus() -> int:
    return os.process_cpu_count() or 1
