"""The record that passes keep in `history_dir`: writing it, asking it, and replaying its load."""
