"""Finds the kubelet's settings in a launch template's user data. Start at `user_data.read_user_data`.

User data may hold secrets, and a parser's error quotes it. So no text and no error leaves this package.
Each format is turned into kubelet flags, and `flags` keeps only the valid labels, taints and numbers among them.
"""
