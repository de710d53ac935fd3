"""The tests' stand-in for the AWS CLI must refuse what the CLI refuses, or it would pass wrong commands."""

from unittest.mock import Mock

import pytest

from tests.sandbox.aws import cli


@pytest.mark.parametrize(
    "line",
    [
        "autoscaling resume-process --auto-scaling-group-name a",
        "autoscaling resume-processes",
        "autoscaling resume-processes --auto-scaling-group-name a --processes Launch",
        "autoscaling update-auto-scaling-group --auto-scaling-group-name a --min-size none",
        "autoscaling delete-tags --tags ResourceId=a,b,Key=c",
        "eks update-nodegroup-config --cluster-name a --nodegroup-name b --scaling-config MinSize=0",
    ],
)
def test_a_wrong_command_line_is_refused(line):
    with pytest.raises(cli.UsageError):
        cli.call(Mock(), line.split(), "us-east-1")
