# Generated from plugins/module_utils/_options by `make generate`.
from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  kubeconfig:
    description: Path of a kubeconfig, or its content as a mapping. Unset, it is C(KUBECONFIG)
      or C(~/.kube/config), as in kubectl. In a pod with no kubeconfig, the pod's service account
      is used. Also read from C(K8S_AUTH_KUBECONFIG).
    type: raw
  context:
    description: Context of the kubeconfig to use. Also read from C(K8S_AUTH_CONTEXT).
    type: str
  host:
    description: URL of the API server. Also read from C(K8S_AUTH_HOST).
    type: str
  api_key:
    description: Bearer token for the API server. Also read from C(K8S_AUTH_API_KEY).
    type: str
  username:
    description: User for basic authentication. Also read from C(K8S_AUTH_USERNAME).
    type: str
  password:
    description: Password for basic authentication. Also read from C(K8S_AUTH_PASSWORD).
    type: str
  validate_certs:
    description: Whether to verify the API server's certificate. Unset, the kubeconfig decides.
      Also read from C(K8S_AUTH_VALIDATE_CERTS) or C(K8S_AUTH_VERIFY_SSL).
    type: bool
    aliases:
      - verify_ssl
  ca_cert:
    description: Path of the API server's CA certificate. Also read from C(K8S_AUTH_CA_CERT)
      or C(K8S_AUTH_SSL_CA_CERT).
    type: str
    aliases:
      - ssl_ca_cert
  client_cert:
    description: Path of a client certificate. Also read from C(K8S_AUTH_CLIENT_CERT) or C(K8S_AUTH_CERT_FILE).
    type: str
    aliases:
      - cert_file
  client_key:
    description: Path of the client certificate's key. Also read from C(K8S_AUTH_CLIENT_KEY)
      or C(K8S_AUTH_KEY_FILE).
    type: str
    aliases:
      - key_file
  proxy:
    description: URL of an HTTP or SOCKS5 proxy for the API server. Also read from C(K8S_AUTH_PROXY).
    type: str
  no_proxy:
    description: Comma-separated hosts and networks that bypass the proxy. Also read from C(K8S_AUTH_NO_PROXY).
    type: str
  proxy_headers:
    description: 'Headers for the proxy: C(proxy_basic_auth), C(basic_auth) or C(user_agent).'
    type: dict
  persist_config:
    description: Whether to save an auth-provider's refreshed tokens in the kubeconfig. Unset,
      they are saved. Also read from C(K8S_AUTH_PERSIST_CONFIG).
    type: bool
  impersonate_user:
    description: User to act as. Also read from C(K8S_AUTH_IMPERSONATE_USER).
    type: str
  impersonate_groups:
    description: Groups to act as. Also read from C(K8S_AUTH_IMPERSONATE_GROUPS).
    type: list
    elements: str
"""
