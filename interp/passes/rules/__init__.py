"""The rules of the default stage, one file for each subject. `pipeline.py` imports them all."""
