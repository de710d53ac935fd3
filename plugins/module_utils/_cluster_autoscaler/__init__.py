"""Facts about upstream's Cluster Autoscaler, which deploy and the doctor share. It does no I/O.

Start at `install.Install` for one that is installed, or at `releases` for its versions. `flags`, `rbac` and `iam` say
what each release accepts and needs.
"""
