"""The tag operations of the Auto Scaling API, with their limits."""

from .wire import AwsError, at_most, invalid, page


def create_or_update_tags(region, params):
    tags = at_most(25, params["Tags"], "tags")
    groups = {region.group(tag.get("ResourceId")) for tag in tags}
    results = {group: with_tags(group, [tag for tag in tags if tag["ResourceId"] == group.name]) for group in groups}
    if any("PropagateAtLaunch" not in tag for tag in tags):
        raise invalid("Incomplete tags information for these tags, 'PropagateAtLaunch' is required.")
    for group, result in results.items():
        group.tags = result


def with_tags(group, tags):
    for tag in tags:
        if not 0 < len(tag["Key"]) <= 128 or len(tag.get("Value", "")) > 256:
            raise invalid("A tag's key must have 1 to 128 characters, and its value at most 256.")
        if tag["Key"].lower().startswith("aws:"):
            raise invalid("Tag keys starting with 'aws:' are reserved for internal use")
    result = group.tags | {tag["Key"]: (tag.get("Value", ""), tag.get("PropagateAtLaunch", True)) for tag in tags}
    if len(result) > 50:
        raise AwsError("LimitExceeded", "You can have at most 50 tags per Auto Scaling group.")
    return result


def delete_tags(region, params):
    for tag in at_most(25, params["Tags"], "tags"):
        group = region.group(tag.get("ResourceId"))
        if tag.get("Value") in (None, group.tag_values.get(tag["Key"])):
            group.tags.pop(tag["Key"], None)


def describe_tags(region, params):
    fields = {"auto-scaling-group": "ResourceId", "key": "Key", "value": "Value"}
    tags = [tag for group in region.groups.values() for tag in tags_of(group)]
    for rule in params.get("Filters", []):
        if rule["Name"] not in fields:
            raise invalid(f"Filter type {rule['Name']} is not correct.")
        tags = [tag for tag in tags if tag[fields[rule["Name"]]] in rule["Values"]]
    return page(tags, "Tags", params, size=50, most=100)


def tags_of(group):
    owner = {"ResourceId": group.name, "ResourceType": "auto-scaling-group"}
    tags = sorted(group.tags.items())
    return [owner | {"Key": key, "Value": value, "PropagateAtLaunch": propagate} for key, (value, propagate) in tags]
