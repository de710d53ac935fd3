"""The steps of a switch, each of which may be repeated. `plugin_utils/_switch/` puts them in order."""
