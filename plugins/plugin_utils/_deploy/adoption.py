"""Keeps an adopted install's settings in a ConfigMap, and applies them as defaults for the user's options."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import yaml

from ...module_utils._cluster_autoscaler import marks
from ...module_utils._cluster_autoscaler.command_line import flag_name
from ...module_utils._cluster_autoscaler.versions import split_image
from ...module_utils._documents import parse_yaml
from ...module_utils._errors import NodefitError, did_you_mean
from ...module_utils._options.deploy import DeployOptions
from ...module_utils._options.render import Rendering
from ...module_utils._options.spec import options_of
from .._render.arguments import FlagError
from .._render.groups import DISCOVERY, GROUP_FLAGS, default_discovery
from .._render.manifests import Objects, render_manifests
from .._render.patches import apply_patches
from .._render.release import Release

_FORMAT = "1"
# The user's entries go on top of these. Any other option of theirs replaces the adopted one.
_MERGED = ("extra_args", "extra_env", "labels", "pod_annotations")
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_CONTAINER = "patches.Deployment.spec.template.spec.containers.cluster-autoscaler"
_KEY_PATHS = [f"{place}.{name}" for place in ("extra_env", f"{_CONTAINER}.env") for name in _KEYS]
_CREDENTIAL_PATHS = ("identity", "role_arn", "credentials_secret", *_KEY_PATHS)


@dataclass(frozen=True)
class Adopted:
    """An adopted install's settings, as options by name. Secret values are placeholders."""

    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def has_credentials(self) -> bool:
        return bool(_without(self.settings, _CREDENTIAL_PATHS) != self.settings)

    def under(self, given: Mapping[str, Any], options: DeployOptions) -> dict[str, Any]:
        """Merges the settings under the user's options. `options` is `given`, loaded. Patches are left to `render`."""
        settings = _without(self.settings, ["patches", *self._conflicting(options)])
        for name in settings.keys() & given.keys() & set(_MERGED):
            own = getattr(options, name)
            replaced = set(map(flag_name, own) if name == "extra_args" else own)
            settings[name] = {key: value for key, value in settings[name].items() if key not in replaced} | own
        return {**settings, **given} | {name: settings[name] for name in settings.keys() & set(_MERGED)}

    def render(self, options: DeployOptions, release: Release, given: Mapping[str, Any]) -> Objects:
        """Renders the manifests with the adopted patches, then the user's. The user's options beat adopted patches."""
        if not self.settings:
            return render_manifests(options, release)
        try:
            objects = render_manifests(replace(options, patches={}), release)
        except NodefitError as error:
            raise NodefitError(f"{error} {self._remedy(error)}") from error
        amounts = [name for name in ("memory", "cpu") if name in given]
        overridden = [f"{_CONTAINER}.resources.{side}.{name}" for side in ("requests", "limits") for name in amounts]
        overridden += [f"{_CONTAINER}.env.{name}" for name in options.extra_env]
        patches = _without(self.settings, overridden).get("patches", {})
        objects = apply_patches(objects, {each["kind"]: patches.get(each["kind"], {}) for each in objects})
        return [self._config_map(options), *apply_patches(objects, options.patches)]

    def _conflicting(self, options: DeployOptions) -> list[str]:
        """The adopted settings that would override one of the user's options under another name."""
        paths = [f"extra_args.{name}" for name in GROUP_FLAGS if options.node_groups]
        if options.priorities and "priority" not in str(self.settings.get("extra_args", {}).get("expander")):
            paths += ["extra_args.expander", "extra_args.balance-similar-node-groups"]
        return paths + ["node_groups" for name in map(flag_name, options.extra_args) if name in GROUP_FLAGS]

    def _remedy(self, error: NodefitError) -> str:
        refused = error.flags if isinstance(error, FlagError) else ()
        flags = [f"extra_args.{name}" for name in self.settings.get("extra_args", ()) if name in refused]
        if flags:
            return f"The adopted install has that flag. To go on without it, set drop_settings to {','.join(flags)}."
        return "If that comes from the adopted install, set the option yourself, or name it in drop_settings."

    def _config_map(self, options: DeployOptions) -> dict[str, Any]:
        metadata = {
            "name": marks.ADOPTED_SETTINGS,
            "namespace": options.namespace,
            "labels": options.labels | marks.LABELS,
        }
        data = {"format": _FORMAT, "settings.yaml": yaml.safe_dump(self.settings, sort_keys=False)}
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def adopted_settings(facts: dict[str, Any], options: DeployOptions, makes_iam: bool) -> Adopted:
    """The settings of the install being adopted, or the stored ones. What is dropped here is not stored again."""
    known = [*options_of(Rendering), "all", "unsupported"]
    for path in options.drop_settings:
        if (name := path.partition(".")[0]) not in known:
            remedy = did_you_mean(name, known) or " Name an option, or one entry, like extra_args.max-nodes-total."
            raise NodefitError(f"The option drop_settings has {path}, which is not a setting.{remedy}")
    if "all" in options.drop_settings:
        return Adopted()
    adopted = _imported(facts["to_adopt"], options) if facts.get("to_adopt") else _stored(facts.get("adopted"))
    # A role's ARN stands for IRSA, unless the identity says otherwise.
    identity = adopted.settings.get("identity", "irsa" if "role_arn" in adopted.settings else None)
    wants_another = options.identity != "auto" and (makes_iam or options.identity != identity)
    dropped = options.drop_settings
    if wants_another or options.role_arn or options.credentials_secret:
        dropped = [*dropped, *_CREDENTIAL_PATHS]
    return replace(adopted, settings=_without(adopted.settings, dropped))


def _imported(install: dict[str, Any], options: DeployOptions) -> Adopted:
    from .importing import import_install

    imported = import_install(install["objects"])
    if imported.unsupported and "unsupported" not in options.drop_settings:
        listed = "".join(f"- {each}\n" for each in imported.unsupported)
        raise NodefitError(
            f"Some settings of the install cannot be carried over, so nothing was changed:\n{listed}"
            "Take them out of that install, or set drop_settings to unsupported to go on without them."
        )
    settings = _without(imported.options, ["autoscaler_version", "cluster_name"])  # the image follows the cluster
    if "image" in settings:
        settings["image"] = split_image(settings["image"])[0]
    old_name, flags = imported.options.get("cluster_name"), settings.get("extra_args", {})
    has_groups = settings.get("node_groups") or flags.keys() & set(GROUP_FLAGS)
    if old_name and old_name != options.cluster_name and not has_groups:
        discovery = default_discovery(settings.get("cloud_provider", "aws"), old_name)
        settings["extra_args"] = flags | {DISCOVERY: discovery}
    adopted = Adopted(settings, imported.notes + [f"Left behind: {each}" for each in imported.unsupported])
    return adopted if adopted.has_credentials else replace(adopted, settings=settings | install["credentials"])


def _stored(data: dict[str, str] | None) -> Adopted:
    if not data:
        return Adopted()
    source = f"The ConfigMap {marks.ADOPTED_SETTINGS}"
    settings: Any = next(iter(parse_yaml(data.get("settings.yaml", ""), source)), None)
    is_valid = isinstance(settings, dict) and settings.keys() <= options_of(Rendering).keys()
    if data.get("format") != _FORMAT or not is_valid:
        raise NodefitError(
            f"{source} was edited, or written by a newer nodefit. Upgrade nodefit, or set drop_settings to all."
        )
    return Adopted(settings)


def _without(value: Any, paths: Iterable[str]) -> Any:
    """A copy without the given paths. A path joins keys or list items' names with dots. Keys may contain dots."""
    paths = list(paths)

    def below(key: Any) -> list[str]:
        return [path.removeprefix(f"{key}.") for path in paths if path.startswith(f"{key}.")]

    def name(item: Any) -> Any:
        return item.get("name") if isinstance(item, dict) else item

    if isinstance(value, dict):
        return {key: _without(each, below(key)) for key, each in value.items() if key not in paths}
    if isinstance(value, list):
        return [_without(each, below(name(each))) for each in value if name(each) not in paths]
    return value
