"""What each finding's code means, how grave it is and what it explains. Start at `catalog`."""
