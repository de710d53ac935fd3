"""The only way to an eviction, a termination or a change of size. `gate.py` makes the calls, and the others check."""
