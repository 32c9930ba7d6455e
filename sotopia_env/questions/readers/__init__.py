"""Question files: the published sets, one module each, and a user's own. `files.py` is the way in."""
