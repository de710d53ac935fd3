"""The `nodefit` command. It runs without Ansible. Start at `main.py`, which loads one module for each subcommand."""
