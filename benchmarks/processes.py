"""What a whole Python process costs."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float
    """That of its largest process, which is never less than this one's."""
    printed: str


def measure(arguments, cache):
    """Raises `CalledProcessError` if it fails."""
    start, environment = time.perf_counter(), os.environ | {"INTERP_CACHE_DIR": str(cache)}
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    printed = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command, printed)
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return Cost(wall, cpu, usage.ru_maxrss / 1024, printed)
