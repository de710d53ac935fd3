# Generated from plugins/module_utils/_options by `make generate`.
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  region:
    description: AWS region. Unset, it is taken from the nodes' provider IDs. Also read from
      C(AWS_REGION) or C(AWS_DEFAULT_REGION).
    type: str
    aliases:
      - aws_region
  profile:
    description: Named AWS profile. Cannot be combined with keys.
    type: str
    aliases:
      - aws_profile
  access_key:
    description: AWS access key ID. Without keys or a profile, the AWS SDK's default credential
      chain is used. Also read from C(AWS_ACCESS_KEY).
    type: str
    aliases:
      - aws_access_key_id
      - aws_access_key
  secret_key:
    description: AWS secret access key. Also read from C(AWS_SECRET_KEY).
    type: str
    aliases:
      - aws_secret_access_key
      - aws_secret_key
  session_token:
    description: AWS session token.
    type: str
    aliases:
      - aws_session_token
  endpoint_url:
    description: URL to use in place of AWS's. The variable C(AWS_ENDPOINT_URL) works too. Also
      read from C(AWS_URL).
    type: str
    aliases:
      - aws_endpoint_url
  aws_ca_bundle:
    description: Path of a CA bundle for AWS's certificates. Also read from C(AWS_CA_BUNDLE).
    type: str
  aws_validate_certs:
    description: Whether to verify AWS's certificates.
    type: bool
    default: true
  aws_config:
    description: Settings for botocore's C(Config), such as C(proxies).
    type: dict
"""
