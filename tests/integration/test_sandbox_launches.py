"""The sandbox launches and protects instances as AWS's documents say."""

import pytest

from .test_sandbox import refused, user_client

WORKERS = {"AutoScalingGroupName": "workers"}


def launch(box, client=None, zone="a", count=1, token="token"):
    return (client or box.aws("autoscaling")).launch_instances(
        **WORKERS, AvailabilityZones=[box.region + zone], RequestedCapacity=count, ClientToken=token
    )


def protect(client, instances, group="workers"):
    ids = [each.id for each in instances]
    client.set_instance_protection(AutoScalingGroupName=group, InstanceIds=ids, ProtectedFromScaleIn=True)


def codes(answer):
    return [each["ErrorCode"] for each in answer["Errors"]]


def allowed(box, *statements):
    return user_client("autoscaling", box.enforce({"Statement": [{"Effect": "Allow"} | each for each in statements]}))


def test_only_a_groups_running_instances_can_be_protected(box):
    box.add_group("workers", desired=1)
    box.add_group("others", desired=1)
    arn = "arn:aws:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/workers"
    client = allowed(box, {"Action": "autoscaling:SetInstanceProtection", "Resource": arn})
    with refused("AccessDenied"):
        protect(client, box.instances("others"), "others")
    with refused("not part of"):
        protect(client, box.instances("others"))
    with refused("limited to 50"):
        protect(client, box.instances("workers") * 51)
    with box.hold_instances("Pending"):
        box.resize("workers", 2)
        with refused("not in InService"):
            protect(client, box.instances("workers"))
    protect(client, box.instances("workers"))
    box.resize("workers", 0)
    assert (box.sizes()["workers"], len(box.instances("workers"))) == (0, 2)


def test_a_launch_lists_its_errors(box):
    box.add_group("workers")
    launches = {"Action": "autoscaling:LaunchInstances", "Resource": "*"}
    fleets = {"Action": "ec2:CreateFleet", "Resource": "*", "Condition": {"Bool": {"aws:ViaAWSService": "true"}}}
    assert codes(launch(box, allowed(box, launches))) == ["UnauthorizedOperation"]
    with box.fail_zone("a"):
        assert codes(launch(box, token="second")) == ["InsufficientInstanceCapacity"]
    box.cloud.region().quota = 1
    assert codes(launch(box, allowed(box, launches, fleets), count=2, token="third")) == ["VcpuLimitExceeded"]
    assert box.sizes() == {"workers": 1}


def test_a_launch_in_progress_answers_its_token_later(box):
    box.add_group("workers")
    box.cloud.region().group("workers").answers_in_progress = 1
    with refused("IdempotentCallInProgress"):
        launch(box, user_client("autoscaling"))
    with refused("IdempotentParameterMismatch"):
        launch(box, count=2)
    assert len(launch(box)["Instances"]) == 1 and box.sizes() == {"workers": 1}


@pytest.mark.parametrize(
    ("strategy", "zones"),
    [("balanced-best-effort", "bbbccc"), ("balanced-only", "bc"), ("reservations-then-balanced", "bccccc")],
)
def test_the_strategy_chooses_the_zones(box, strategy, zones):
    box.add_group("workers", zones="abc")
    distribution = {"CapacityDistributionStrategy": strategy}
    box.aws("autoscaling").update_auto_scaling_group(**WORKERS, AvailabilityZoneDistribution=distribution)
    box.cloud.region().group("workers").reservations = {box.region + "c": 4}
    box.fail_zone("a")
    box.resize("workers", 6)
    assert "".join(sorted(each.zone[-1] for each in box.instances())) == zones


def test_azrebalance_may_act_between_two_launches(box):
    box.add_group("workers", desired=2, zones="ab")
    box.cloud.region().rebalances_at_once, oldest = True, box.instances()[0]
    launch(box, zone="a", count=2)
    launch(box, zone="b", count=2, token="second")
    assert oldest not in box.instances() and box.sizes() == {"workers": 6}


def test_an_instance_keeps_the_version_that_it_was_launched_from(box):
    box.add_group("workers", desired=1)
    aws, template = box.aws("autoscaling"), {"LaunchTemplateName": "workers"}
    box.aws("ec2").create_launch_template_version(**template, SourceVersion="1", LaunchTemplateData={"KeyName": "new"})
    aws.update_auto_scaling_group(**WORKERS, LaunchTemplate=template | {"Version": "$Latest"}, DesiredCapacity=2)
    instances = aws.describe_auto_scaling_instances()["AutoScalingInstances"]
    assert [each["LaunchTemplate"]["Version"] for each in instances] == ["1", "2"]
