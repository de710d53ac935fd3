"""AWS's answers. Reads lag behind the account."""

from bisect import bisect_right
from datetime import datetime, timezone

from botocore.exceptions import ClientError

from .aws import TYPES, Instance
from .loop import EPOCH

CLUSTER = "test"


def error(code, message):
    status = {"HTTPStatusCode": {"InternalFailure": 500, "AccessDenied": 403}.get(code, 400)}
    return ClientError({"Error": {"Code": code, "Message": message}, "ResponseMetadata": status}, "")


def _moment(seconds):
    return datetime.fromtimestamp(EPOCH + seconds, timezone.utc)


class AwsApi:
    """Each operation is the method of that name."""

    def __init__(self, loop, aws, rules):
        self._loop, self._aws, self._rules = loop, aws, rules
        # The seconds by which a read lags. Sizes may lag apart from instances.
        self.lag, self.lags_apart = lambda: 0, False
        # The seconds that a client needs for new credentials, before a call of that operation.
        self.signing_time = lambda operation: 0
        self._launches = {}

    def answer(self, method, parameters):
        try:
            return getattr(self, method)(**parameters) or {}
        except ClientError as error:
            return error

    def set_desired_capacity(self, AutoScalingGroupName, DesiredCapacity, **unused):
        group = self._group(AutoScalingGroupName)
        if not group.min <= DesiredCapacity <= group.max:
            raise error("ValidationError", f"New SetDesiredCapacity value {DesiredCapacity} is outside the limits.")
        self._rules.on_resize(group, DesiredCapacity)
        group.desired = DesiredCapacity
        self._aws.changed(group)

    def launch_instances(self, AutoScalingGroupName, AvailabilityZones, RequestedCapacity, ClientToken, **unused):
        group, [zone] = self._group(AutoScalingGroupName), AvailabilityZones
        if ClientToken not in self._launches:
            if group.is_mixed or group.desired + RequestedCapacity > group.max:
                raise error("ValidationError", "The group cannot launch these instances.")
            found = [self._aws.launch(group, zone) for _ in range(RequestedCapacity // group.weight)]
            ids = [each.id for each in found if isinstance(each, Instance)]
            self._rules.on_resize(group, size := group.desired + len(ids) * group.weight, zone)
            group.desired = size
            self._aws.changed(group)
            self._launches[ClientToken] = {
                "Instances": [{"AvailabilityZone": zone, "InstanceType": group.type, "InstanceIds": ids}] * bool(ids),
                "Errors": [
                    {"ErrorCode": each[0], "ErrorMessage": each[1]} for each in found if isinstance(each, tuple)
                ],
            }
        return self._launches[ClientToken]

    def terminate_instance_in_auto_scaling_group(self, InstanceId, ShouldDecrementDesiredCapacity):
        instance = self._aws.instances[InstanceId]
        group, units = instance.group, instance.group.weight * ShouldDecrementDesiredCapacity
        if instance.state == "Terminated":
            raise error("ValidationError", f"No managed instance found for instance ID: {InstanceId}")
        if group.desired - units < group.min:
            raise error("ValidationError", "Terminating instance without replacement will violate the min size.")
        self._rules.on_termination(instance, is_replaced=not units)
        # AWS does not say whether a repeat lowers the size again, so this assumes the worse.
        group.desired -= units
        self._aws.terminate(instance)
        self._aws.changed(group)

    def describe_auto_scaling_groups(self, AutoScalingGroupNames=None, **unused):
        groups, lag = self._aws.groups, self.lag()
        lags = lag, self.lag() if self.lags_apart else lag
        found = (self._describe(groups[name], *lags) for name in AutoScalingGroupNames or groups)
        return {"AutoScalingGroups": list(filter(None, found))}

    def describe_instances(self, Filters):
        instances, seen = map(self._aws.instances.get, Filters[0]["Values"]), self._loop.now - self.lag()
        found = [
            {"InstanceId": each.id, "LaunchTime": _moment(each.launched), "PrivateDnsName": f"{each.hostname}.internal"}
            for each in instances
            if each.launched <= seen
        ]
        return {"Reservations": [{"Instances": found}]}

    def describe_scaling_activities(self, AutoScalingGroupName, MaxRecords):
        seen = self._loop.now - self.lag()
        found = [
            {
                "StartTime": _moment(at),
                "Description": description,
                "StatusCode": "Failed" if failure else "Successful",
                "StatusMessage": failure,
            }
            for at, description, failure in self._group(AutoScalingGroupName).activities[-MaxRecords:]
            if at <= seen
        ]
        return {"Activities": found[::-1]}

    def describe_instance_refreshes(self, AutoScalingGroupName, **unused):
        return {
            "InstanceRefreshes": [{"Status": "InProgress"}] * bool(self._group(AutoScalingGroupName).refreshing_since)
        }

    def describe_launch_template_versions(self, LaunchTemplateId, **unused):
        group = self._aws.groups[LaunchTemplateId.removeprefix("lt-")]
        data = {"InstanceType": group.type, "InstanceMarketOptions": {"MarketType": "spot"} if group.is_spot else {}}
        version = {"LaunchTemplateId": LaunchTemplateId, "VersionNumber": 1, "LaunchTemplateData": data}
        return {"LaunchTemplateVersions": [version]}

    def describe_instance_types(self, InstanceTypes):
        found = [
            {
                "InstanceType": name,
                "VCpuInfo": {"DefaultVCpus": vcpus},
                "MemoryInfo": {"SizeInMiB": memory},
                "NetworkInfo": {"MaximumNetworkInterfaces": interfaces, "Ipv4AddressesPerInterface": addresses},
            }
            for name, (vcpus, memory, interfaces, addresses) in TYPES.items()
            if name in InstanceTypes
        ]
        return {"InstanceTypes": found}

    def describe_nodegroup(self, nodegroupName, **unused):
        group = self._aws.groups[nodegroupName]
        return {"nodegroup": {"status": "ACTIVE", "capacityType": "SPOT" if group.is_spot else "ON_DEMAND"}}

    def describe_cluster(self, name):
        raise error("ResourceNotFoundException", f"No cluster found for name: {name}.")

    def get_products(self, **unused):
        return {"PriceList": []}

    def describe_spot_price_history(self, **unused):
        return {"SpotPriceHistory": []}

    def _group(self, name):
        if self._aws.groups[name].is_deleted:
            raise error("ValidationError", f"AutoScalingGroup name not found - {name}")
        return self._aws.groups[name]

    def _as_it_was(self, group, seconds_ago):
        return group.history[bisect_right(group.history, self._loop.now - seconds_ago, key=lambda each: each[0]) - 1]

    def _describe(self, group, size_lag, instance_lag):
        _, (desired, least, most), _, is_deleted = self._as_it_was(group, size_lag)
        instances = self._as_it_was(group, instance_lag)[2]
        tags = ["k8s.io/cluster-autoscaler/enabled", f"k8s.io/cluster-autoscaler/{CLUSTER}"]
        tags = dict.fromkeys(tags, "true") | {f"kubernetes.io/cluster/{CLUSTER}": "owned"}
        tags |= {"eks:cluster-name": CLUSTER, "eks:nodegroup-name": group.name} if group.is_eks else {}
        template = {
            "LaunchTemplateSpecification": {"LaunchTemplateId": f"lt-{group.name}", "Version": "1"},
            "Overrides": [{"InstanceType": group.type, "WeightedCapacity": str(group.weight)}],
        }
        shares = {"OnDemandPercentageAboveBaseCapacity": 50 if group.is_mixed else 100}
        return (instances or not is_deleted) and {
            "AutoScalingGroupName": group.name,
            "AutoScalingGroupARN": f"arn:{group.name}",
            "DesiredCapacity": desired,
            "MinSize": least,
            "MaxSize": most,
            "Status": "Delete in progress" * is_deleted,
            "AvailabilityZones": list(group.zones),
            "MixedInstancesPolicy": {"LaunchTemplate": template, "InstancesDistribution": shares},
            "SuspendedProcesses": [{"ProcessName": "AZRebalance"}] * (not self._aws.is_rebalancing(group)),
            "Tags": [{"Key": key, "Value": value} for key, value in tags.items()],
            "Instances": [
                {
                    "InstanceId": each.id,
                    "InstanceType": group.type,
                    "AvailabilityZone": each.zone,
                    "LifecycleState": state,
                    "ProtectedFromScaleIn": is_protected,
                    "WeightedCapacity": str(group.weight),
                }
                for each, state, is_protected in instances
            ],
        }
