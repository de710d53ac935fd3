"""Turns what was observed into findings, and does no I/O. `findings` ranks them, and `codes` defines them."""
