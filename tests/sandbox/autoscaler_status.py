"""The Cluster Autoscaler's status, as text up to 1.29 and as YAML from 1.30."""

import yaml


def go_time(moment):
    return f"{moment:%Y-%m-%d %H:%M:%S.%f}123 +0000 UTC"


def status_text(now, nodes, groups, as_yaml):
    times = dict.fromkeys(("lastProbeTime", "lastTransitionTime"), f"{now:%Y-%m-%dT%H:%M:%S.%fZ}")
    by_name = {node["metadata"]["name"]: node for node in nodes}
    unregistered = sum(instance.hostname not in by_name for group in groups for instance in group.live)
    whole = _section(nodes, unregistered, times)
    sections = [_group_section(group, by_name, times) for group in groups]
    if as_yaml:
        status = {"time": go_time(now), "autoscalerStatus": "Running", "clusterWide": whole}
        return yaml.safe_dump(status | ({"nodeGroups": sections} if sections else {}), sort_keys=False)
    text = f"Cluster-autoscaler status at {go_time(now)}:\nCluster-wide:\n{_block(whole, now)}"
    blocks = [f"  Name:        {section['name']}\n{_block(section, now)}\n" for section in sections]
    return text + ("\nNodeGroups:\n" + "".join(blocks) if blocks else "")


def _section(nodes, unregistered, times):
    conditions = (condition for node in nodes for condition in node["status"].get("conditions", []))
    ready = sum(condition["type"] == "Ready" and condition["status"] == "True" for condition in conditions)
    registered = {"total": len(nodes), "ready": ready, "notStarted": 0, "unready": {"total": len(nodes) - ready}}
    counts = {"registered": registered, "longUnregistered": 0, "unregistered": unregistered}
    return {
        "health": {"status": "Healthy", "nodeCounts": counts} | times,
        "scaleUp": {"status": "NoActivity"} | times,
        "scaleDown": {"status": "NoCandidates"} | times,
    }


def _group_section(group, by_name, times):
    nodes = [by_name[instance.hostname] for instance in group.live if instance.hostname in by_name]
    section = {"name": group.name} | _section(nodes, len(group.live) - len(nodes), times)
    sizes = {"cloudProviderTarget": "DesiredCapacity", "minSize": "MinSize", "maxSize": "MaxSize"}
    section["health"] |= {key: group.settings[setting] for key, setting in sizes.items()}
    if group.launch_error and group.capacity < group.settings["DesiredCapacity"]:
        backoff = {"errorCode": "placeholder-cannot-be-fulfilled", "errorMessage": group.launch_error}
        section["scaleUp"] |= {"status": "Backoff", "backoffInfo": backoff}
    return section


def _block(section, now):
    health = section["health"]
    nodes = health["nodeCounts"]["registered"]
    counts = (
        f"ready={nodes['ready']} unready={nodes['unready']['total']} notStarted=0 longNotStarted=0 "
        f"registered={nodes['total']} longUnregistered=0"
    )
    scale_up = f"ready={nodes['ready']} registered={nodes['total']}"
    if "name" in section:
        target = f"cloudProviderTarget={health['cloudProviderTarget']}"
        counts += f" {target} (minSize={health['minSize']}, maxSize={health['maxSize']})"
        scale_up = f"ready={nodes['ready']} {target}"
    rows = {
        "Health:": f"Healthy ({counts})",
        "ScaleUp:": f"{section['scaleUp']['status']} ({scale_up})",
        "ScaleDown:": "NoCandidates (candidates=0)",
    }
    times = f"{'':15}LastProbeTime:      {go_time(now)}\n{'':15}LastTransitionTime: {go_time(now)}\n"
    return "".join(f"  {title:13}{value}\n{times}" for title, value in rows.items())
