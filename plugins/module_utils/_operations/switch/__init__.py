"""The steps of a switch, each of which may be repeated. `plugin_utils/_switch.py` puts them in order."""
