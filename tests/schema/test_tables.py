from interp.formats.dialect import circle


def test_every_table_that_holds_options_belongs_to_an_operator():
    dialect = circle()
    tables = {
        *dialect.unions["BuiltinOptions"].values(),
        *dialect.unions["BuiltinOptions2"].values(),
    }
    assert {table for table in tables if dialect.tables[table]} <= {*dialect.option_tables.values()}
