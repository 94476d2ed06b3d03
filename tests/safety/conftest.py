import sys

# These tests read /proc, protect pages and cap memory in ways that only Linux has.
collect_ignore_glob = [] if sys.platform == "linux" else ["*"]
