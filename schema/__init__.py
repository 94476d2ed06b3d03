"""Generates `interp/formats/tables.py`. Run `python -m schema` after updating a schema package."""
