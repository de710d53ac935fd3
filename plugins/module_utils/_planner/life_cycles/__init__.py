"""Brings each stored record up to date with what was just read. Start at `advance.advance`."""
