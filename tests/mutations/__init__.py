"""Deletes each safety check in turn, and requires the quick tests to notice. `make mutate` runs it."""
