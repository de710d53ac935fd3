"""The part of a deploy that runs on Ansible's controller. Start at `action.deploy`."""
