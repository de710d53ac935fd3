---
breaking_changes:
  - >-
    A kubeconfig now means what it means to kubectl. In a list of files the first context wins, impersonation applies,
    ``tokenFile`` wins over ``token``, an ``exec`` plugin runs in the working directory, and ``ALL_PROXY`` is not used.
    Check that ``kubectl config current-context`` names the cluster that you mean, or set ``context``.
  - >-
    In a pod, ``KUBECONFIG`` and ``~/.kube/config`` now win over the service account. Set ``KUBECONFIG=/dev/null`` to
    keep using the account.
  - A kubeconfig that repeats a key is refused. Remove the line that the error names.
  - >-
    The Python package ``PySocks`` is now required, and ``kubernetes`` and ``requests`` are not. After an upgrade from
    Galaxy, run ``pip install -r requirements.txt`` again.
minor_changes:
  - A ``proxy-url`` may have credentials and may be ``socks5``. Empty files in ``KUBECONFIG`` are skipped.
  - Refreshed OIDC tokens are saved in the kubeconfig, as kubectl does, unless ``persist_config`` is false.
bugfixes:
  - Python 3.13 accepts a cluster's CA that lacks key identifiers or key usage.
  - Tokens and AWS keys may end in a newline.
security_fixes:
  - Errors no longer quote a token that holds a line break, or the password in a URL.
