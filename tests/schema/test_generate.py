from interp.formats.dialect import circle
from schema.generate import TARGET, generate


def test_the_tables_are_what_the_generator_makes():
    assert TARGET.read_text(encoding="utf-8") == generate(), "run `python -m schema`"


def test_every_table_that_holds_options_belongs_to_an_operator():
    dialect = circle()
    tables = {
        *dialect.unions["BuiltinOptions"].values(),
        *dialect.unions["BuiltinOptions2"].values(),
    }
    assert {table for table in tables if dialect.tables[table]} <= {*dialect.option_tables.values()}
