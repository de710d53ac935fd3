"""Installs or removes a cron entry, systemd timer or CronJob that runs passes. Start at `run.scale_schedule`."""
