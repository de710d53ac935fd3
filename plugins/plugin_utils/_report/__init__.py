"""Shows a pass's result to people. Start at `terminal.show` or `page.write_page`; `view` has what they share."""
