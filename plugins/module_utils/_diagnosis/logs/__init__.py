"""Finds causes in logs and other pasted text. Start at `reader.LogReader`."""
