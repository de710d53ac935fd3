"""Pauses and resumes all passes of a cluster. Start at `run.py`."""
