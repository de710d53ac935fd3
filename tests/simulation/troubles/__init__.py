"""All that can go wrong. Each seed turns on a few of these, since all of them at once would hide faults."""

from .aws_acts import AwsActs
from .aws_answers import AwsAnswers
from .base import ZONES
from .kubernetes import Kubernetes
from .nodes import Nodes
from .runs import Runs
from .workloads import Workloads

__all__ = ["KINDS", "ZONES"]

# Each kind of trouble, with the class that has it as a method.
KINDS = {
    name: part
    for part in (AwsAnswers, AwsActs, Nodes, Kubernetes, Workloads, Runs)
    for name in vars(part)
    if not name.startswith("_")
}
