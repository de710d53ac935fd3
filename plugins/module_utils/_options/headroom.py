"""Options for spare capacity."""

from __future__ import annotations

from dataclasses import dataclass

from .spec import Bytes, Millicores, option


@dataclass(frozen=True)
class SparePods:
    count: int = option("How many such pods must fit.", required=True, minimum=0, maximum=10_000)
    cpu: Millicores = option("CPU that each requests.", default="0")
    memory: Bytes = option("Memory that each requests.", default="0")
    gpus: int = option("NVIDIA GPUs that each requests.", default=0, minimum=0)
    node_selector: dict[str, str] = option("Labels that their nodes must have.")
    tolerate: list[str] = option("Keys of the taints that they tolerate.")


@dataclass(frozen=True)
class Headroom:
    buffer_cpu_percentage: float = option(
        "CPU to keep free in each group and zone in use, as a percentage of what is requested there.",
        default=0.0,
        minimum=0,
    )
    buffer_memory_percentage: float = option("The same for memory.", default=0.0, minimum=0)
    buffer_pods_percentage: float = option("The same for pod slots.", default=0.0, minimum=0)
    buffer_cpu_fixed: Millicores = option("CPU to keep free in each group and zone in use.", default="0")
    buffer_memory_fixed: Bytes = option("The same for memory.", default="0")
    buffer_pods_fixed: int = option("The same for pod slots.", default=0, minimum=0)
    buffer_spare_nodes: int = option(
        "Nodes' worth of room to keep in each group and zone in use.", default=0, minimum=0
    )
    buffer_room_for: list[SparePods] = option("Pods of a given size that must fit at all times.")
