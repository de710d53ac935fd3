---
# The default would install a copy of the collection, which then hides later edits.
prerun: false
ansible:
  env:
    AWS_CONFIG_FILE: /dev/null
    AWS_EC2_METADATA_DISABLED: "true"
    AWS_SHARED_CREDENTIALS_FILE: /dev/null
  playbooks:
    create: ../sandbox/create.yml
    destroy: ../sandbox/destroy.yml
