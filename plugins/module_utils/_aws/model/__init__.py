"""What nodefit knows about Auto Scaling groups, with no I/O. `node_groups.as_node_group` turns one into plain data."""
