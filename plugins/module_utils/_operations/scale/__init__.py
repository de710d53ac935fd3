"""One scaling pass: read, plan, act, report. Start at `run.py`. All I/O goes through `_ports`."""
