"""Runs an operation as an Ansible module: options in, result out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ansible.module_utils.basic import AnsibleModule, _load_params, missing_required_lib

from ._connection_flags import with_connection_flags
from ._errors import NodefitError
from ._libraries import missing_libraries
from ._options.loading import load
from ._options.spec import argument_spec
from ._runtime import tune, unwind_on_signals

T = TypeVar("T")


def run(section: type[T], operation: Callable[[T, bool], dict[str, Any]]) -> None:
    """Calls `operation(options, check_mode)`."""
    tune()
    module = AnsibleModule(argument_spec=argument_spec(section), supports_check_mode=True)
    module.no_log_values.update(_kubeconfig_secrets(module.params.get("kubeconfig")))
    if missing := missing_libraries():
        module.fail_json(msg=missing_required_lib(", ".join(missing), reason="(see the collection's requirements.txt)"))
    unwind_on_signals()
    given = {name: module.params[name] for name in _load_params() if name in module.params}  # without the defaults
    options = None
    try:
        result = operation(options := load(section, given), module.check_mode)
    except NodefitError as error:
        result = error.as_result()
    result = with_connection_flags(result, options)
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)


def _kubeconfig_secrets(kubeconfig: Any) -> Iterator[str]:
    """Yields the secrets in an inline kubeconfig. To mask all of it would hide the cluster's name in results."""
    if isinstance(kubeconfig, list):
        for item in kubeconfig:
            yield from _kubeconfig_secrets(item)
    elif isinstance(kubeconfig, dict):
        for key, value in kubeconfig.items():
            if value and isinstance(value, str) and _is_secret(str(kubeconfig.get("name")) if key == "value" else key):
                yield value
            yield from _kubeconfig_secrets(value)


def _is_secret(name: str) -> bool:
    return any(word in name.lower() for word in ("token", "password", "secret", "key-data"))
