from schema.files import stale_files


def test_the_generated_files_are_up_to_date():
    stale = ", ".join(stale_files())
    assert not stale, f"run `python -m schema` to update {stale}"
