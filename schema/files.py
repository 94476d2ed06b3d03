"""Which files are generated, and from what."""

from pathlib import Path

from schema.indexes import lowering_index, operator_index
from schema.page import operators_page
from schema.tables import schema_tables

ROOT = Path(__file__).parents[1]
GENERATORS = {
    "interp/formats/tables.py": schema_tables,
    "interp/ops/index.py": operator_index,
    "interp/codegen/lowering/index.py": lowering_index,
    "docs/operators.md": operators_page,
}


def stale_files() -> dict[str, str]:
    """The right text of each generated file that has another."""
    texts = {name: generate() for name, generate in GENERATORS.items()}
    return {name: text for name, text in texts.items() if (ROOT / name).read_text("utf-8") != text}
