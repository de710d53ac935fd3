bugfixes:
  - scale - a history folder whose lock or disk hangs no longer holds up scaling or the Lease. The run warns and goes on.
  - nodefit replay - no longer crashes after a group has changed its instance type.
