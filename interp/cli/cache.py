"""`interp cache`."""

import click

from interp.cli.options import json_option
from interp.cli.terminal import echo_json, echo_table
from interp.formats.places import blaming
from interp.runtime import cache as store
from interp.tools.units import size


@click.command(short_help="Show or clear the cache of compiled code.")
@click.option("--clear", is_flag=True, help="Delete every entry first.")
@json_option
def cache(clear: bool, as_json: bool) -> None:
    """Show where compiled code and tuned tiles are kept, and how much room they take.

    INTERP_CACHE_DIR moves the cache. INTERP_CACHE_MB sets its limit, and 0 turns it off.

    \b
    Example:
      interp cache --clear
    """
    folder = store.folder()
    with blaming(folder):
        if clear:
            store.trim(0)
        entries = list(store.entries())
        is_trusted = not folder.exists() or store.is_private(folder.stat())
    used, limit = sum(entry.size for entry in entries), store.size_limit()
    if as_json:
        facts = {"entries": len(entries), "bytes": used, "limit_bytes": limit}
        echo_json({"folder": str(folder), "trusted": is_trusted, **facts})
        return
    warning = "" if is_trusted else "  (not used, since others can write to it)"
    usage = f"{size(used)} of {size(limit)}"
    echo_table([("folder", f"{folder}{warning}"), ("entries", len(entries)), ("size", usage)])
