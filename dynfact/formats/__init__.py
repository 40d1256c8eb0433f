"""File formats, read into segments and written again. `reading.py` is the way in."""
