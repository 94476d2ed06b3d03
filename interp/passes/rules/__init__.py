"""The built-in rules, one file for each subject. `pipeline.py` puts them in order."""
