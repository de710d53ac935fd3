---
minor_changes:
  - scale - a run that watches makes far fewer calls to AWS and Kubernetes. It watches DaemonSets, budgets, claims, volumes
    and the other lists of a plan, uses a reading of the groups for up to 15 seconds, and takes the lock less often.
  - scale_schedule - the service account of a CronJob that watches gains the right to watch those lists. Run the playbook
    again to grant it. With the earlier role, a run reads them for each plan as before.
  - scale - a run that watches writes a status that has no news at most every 30 seconds.
bugfixes:
  - scale - empty nodes that wait for a load balancer no longer cause a list of all pods every few seconds.
