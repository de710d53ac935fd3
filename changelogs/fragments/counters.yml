---
minor_changes:
  - scale - metrics have counters for launches, removals, evictions, failures and the time that pods waited.
  - The manual has a Grafana dashboard.
