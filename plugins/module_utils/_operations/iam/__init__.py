"""Creates or deletes the IAM role and policy that an autoscaler uses. Start at `run.autoscaler_iam`."""
