"""The table of known messages, with one file for each topic. Start at `table`."""
