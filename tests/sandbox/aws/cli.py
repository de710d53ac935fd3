"""Reads a command line of the AWS CLI by botocore's models, as the CLI does, and makes the call.

Unknown operations, flags and keys fail, and so do missing ones. Of the shorthand, only `KEY=VALUE,...` is read.
"""

import argparse
import json

from botocore import xform_name

from .wire import model

_SCALARS = {"string": str, "integer": int, "long": int, "boolean": {"true": True, "false": False}.__getitem__}


class UsageError(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message):
        raise UsageError(message)


def call(client_for, words, default_region):
    """`words` follow `aws`, and `client_for(service, region)` gives a boto3 client."""
    service, name, *flags = words
    operations = {xform_name(each, "-"): each for each in model(service).operation_names}
    if name not in operations:
        raise UsageError(f"{service} has no operation {name}")
    shape = model(service).operation_model(operations[name]).input_shape
    given = vars(_parser(shape).parse_args(flags))
    client = client_for(service, given.pop("--region", default_region))
    params = {key: _value(shape.members[key], value) for key, value in given.items()}
    return getattr(client, xform_name(operations[name]))(**params)


def _parser(shape):
    parser = _Parser(add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    parser.add_argument("--region", dest="--region")
    for key, member in shape.members.items():
        is_made_up = member.metadata.get("idempotencyToken")
        how = {"dest": key, "required": key in shape.required_members and not is_made_up}
        if member.type_name == "boolean":
            how["action"] = argparse.BooleanOptionalAction
        elif member.type_name == "list":
            how["nargs"] = "+"
        parser.add_argument(f"--{xform_name(key, '-')}", **how)
    return parser


def _value(shape, given):
    if isinstance(given, bool):
        return given
    if shape.type_name == "list":
        is_json = len(given) == 1 and given[0].startswith("[")
        return json.loads(given[0]) if is_json else [_value(shape.member, each) for each in given]
    if shape.type_name == "structure" and given.startswith("{"):
        return json.loads(given)
    try:
        if shape.type_name == "structure":
            pairs = (each.split("=", 1) for each in given.split(","))
            return {key: _value(shape.members[key], value) for key, value in pairs}
        return _SCALARS[shape.type_name](given)
    except (KeyError, ValueError) as error:
        raise UsageError(f"{given} is no {shape.name}") from error
