"""A cluster, a cloud and a clock in memory. The real pass runs on them through `ports.memory_ports`."""
