---
minor_changes:
  - >-
    doctor - knows many more messages of Cluster Autoscaler, also for Azure, Google Cloud, Cluster API and old releases.
    It reads the status ConfigMap, Events, wrapped or framed text, kube-aws-autoscaler's tracebacks and nodefit's errors.
  - >-
    doctor - error lines that no rule explains are grouped and counted. ``error-logged`` is now a warning, and is shown
    beside other findings.
  - doctor - finds unfilled placeholders, flags that no release has, and flag values that are out of range.
  - >-
    doctor - reports the groups that scheduled passes have halted, scale-ups that did not help, and instances that never
    joined. It judges a schedule by its own options.
  - scale - the ConfigMap ``nodefit-status`` lists the policy options that are not at their defaults.
bugfixes:
  - doctor - a message that only passes on another error, such as a failed AWS call, is no longer reported as a cause.
  - doctor - the exit code is 1 when nothing could be checked. The role then fails too, unless ``fail_on`` is ``never``.
  - doctor - a missing right that scaling works without, such as one on the status ConfigMap, is a warning.
