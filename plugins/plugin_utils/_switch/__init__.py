"""The controller's half of the module switch: the order of its steps. Start at `run.py`.

In both directions the new autoscaler is put in place before the old one is stopped. Passes refuse to act beside a live
Cluster Autoscaler. So wherever a switch is killed, one of the two is there, and a second run goes on from that point.
"""
