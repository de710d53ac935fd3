"""Decides what a pass does. It is pure and knows no cloud: a snapshot and a policy go in, and a frozen plan comes out.

Start at `planner.make_plan`.
"""
