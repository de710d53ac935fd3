"""Joins the topics into one table, and lists the messages that need no rule.

The messages come from the source of Cluster Autoscaler 1.2 to 1.35, of the clouds' SDKs and of the kubelet.
"""

from __future__ import annotations

from ..text import KLOG_TIME
from . import aws, crashes, gke, groups, install, nodes, other_autoscalers, other_clouds, pending_pods, scale_down

# Of the rules for one code, the more exact comes first, since its words are the ones reported.
RULES = tuple(
    rule
    for topic in (other_clouds, install, aws, other_autoscalers, crashes, groups, nodes, pending_pods, scale_down, gke)
    for rule in topic.RULES
)

# Errors that a healthy autoscaler logs and then gets over: lost races, and watches that have to be opened again.
HARMLESS = (
    r"the object has been modified; please apply|too old resource version|Not deleted yet|http2: server sent GOAWAY"
    r"|Unexpected EOF during watch|Server rejected event|very short watch|unable to decode an event from the watch"
    r"|Failed to update lock optimi|Failed to update lease optimi"
)

# Text with none of this, and no known message, is not what the doctor was meant to get.
FAMILIAR = (
    rf'[IWEF]{KLOG_TIME}|"msg":|Restart Count:|Cluster-wide:|autoscalerStatus:|ScaledUpGroup|TriggeredScaleUp'
    r"|INFO: \S+: (?:requested|weakest node):"
)
