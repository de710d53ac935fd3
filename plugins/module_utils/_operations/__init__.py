"""What each module and command does, with one package for each. Start at that package's `run.py`.

`deploy` installs Cluster Autoscaler, with `iam` and `tags` for its AWS side. `doctor` diagnoses an autoscaler. `scale`
runs one pass, and `schedule` repeats it.
"""
