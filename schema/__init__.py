"""Generates files from the schema packages and the registries. Run `python -m schema`."""
