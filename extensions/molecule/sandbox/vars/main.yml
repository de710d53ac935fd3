---
sandbox_env_file: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/sandbox.env"
sandbox_env: "{{ dict(lookup('file', sandbox_env_file) | regex_findall(\"export (\\w+)='?([^'\\n]*)\")) }}"
