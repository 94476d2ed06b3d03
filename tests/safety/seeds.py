import os


def seeds(variable, count):
    """The first `count` seeds, unless the variable gives another count, or `start:stop`."""
    return range(*map(int, os.environ.get(variable, str(count)).split(":")))
