"""Turn AWS requests into the dicts that boto3's caller wrote, and dicts into replies, by botocore's own models."""

import functools
import json
import re
from datetime import datetime, timezone
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

import botocore.session

from ..web import Reply

PAGE_TOKEN = "page-"


class AwsError(Exception):
    def __init__(self, code, message, status=400):
        super().__init__(message)
        self.code, self.message, self.status = code, message, status


def invalid(message):
    return AwsError("ValidationError", message)


def at_most(limit, items, what):
    if len(items) > limit:
        raise invalid(f"The number of {what} that may be passed in is limited to {limit}")
    return items


def page(items, key, params, *, size, most, size_key="MaxRecords", token_key="NextToken"):
    """One page of `items` under `key`, with a token if more follow."""
    size = params.get(size_key, size)
    if size > most:
        raise invalid(f"Value '{size}' at '{size_key}' must be less than or equal to {most}")
    token = params.get(token_key) or f"{PAGE_TOKEN}0"
    if not re.fullmatch(rf"{PAGE_TOKEN}\d+", token):
        raise AwsError("InvalidNextToken", f"The token '{token}' is invalid.")
    start = int(token.removeprefix(PAGE_TOKEN))
    end = start + size
    return {key: items[start:end], token_key: f"{PAGE_TOKEN}{end}" if end < len(items) else None}


@functools.cache
def model(service):
    return botocore.session.Session().get_service_model(service)


def decode(service, request):
    """The operation's model and its parameters."""
    protocol = model(service).resolved_protocol
    if protocol == "rest-json":
        return _decode_rest(service, request)
    if protocol == "json":
        return model(service).operation_model(request.headers["X-Amz-Target"].split(".")[-1]), json.loads(request.body)
    tree = {}
    for key, value in parse_qsl(request.body.decode() or urlsplit(request.path).query, keep_blank_values=True):
        *branches, leaf = key.split(".")
        functools.reduce(lambda node, branch: node.setdefault(branch, {}), branches, tree)[leaf] = value
    operation = model(service).operation_model(tree["Action"])
    return operation, _from_query(operation.input_shape, tree, protocol == "ec2") if operation.input_shape else {}


def _from_query(shape, node, ec2):
    if shape.type_name == "structure":
        names = {_query_name(name, member, ec2): (name, member) for name, member in shape.members.items()}
        return {names[key][0]: _from_query(names[key][1], node[key], ec2) for key in node if key in names}
    if shape.type_name == "list":
        entries = node if ec2 or not node else node["member"]
        return [_from_query(shape.member, entries[index], ec2) for index in sorted(entries, key=int)]
    scalars = {"integer": int, "long": int, "double": float, "float": float, "boolean": "true".__eq__}
    return scalars.get(shape.type_name, str)(node)


def _query_name(name, shape, ec2):
    name = shape.serialization.get("name", name)
    return shape.serialization.get("queryName", name[0].upper() + name[1:]) if ec2 else name


@functools.cache
def _routes(service):
    operations = map(model(service).operation_model, model(service).operation_names)
    return [(re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", op.http["requestUri"])), op) for op in operations]


def _decode_rest(service, request):
    url = urlsplit(request.path)
    for pattern, operation in _routes(service):
        if operation.http["method"] == request.method and (found := pattern.fullmatch(url.path)):
            given = dict(parse_qsl(url.query)) | {key: unquote(value) for key, value in found.groupdict().items()}
            params = json.loads(request.body or "{}")
            for name, shape in operation.input_shape.members.items():
                if (value := given.get(shape.serialization.get("name", name))) is not None:
                    params[name] = int(value) if shape.type_name == "integer" else value
            return operation, params
    raise AwsError("UnknownOperationException", f"No operation at {request.method} {url.path}", 404)


def encode(operation, result):
    protocol = operation.service_model.resolved_protocol
    if protocol.endswith("json"):
        kept = {key: value for key, value in result.items() if value is not None}
        return Reply(200, json.dumps(kept, default=datetime.timestamp).encode(), {"Content-Type": "application/json"})
    body = _to_xml(operation.output_shape, result) if operation.output_shape else ""
    if protocol == "query":
        body = f"<{operation.name}Result>{body}</{operation.name}Result>"
    return _xml_reply(200, f"<{operation.name}Response>{body}</{operation.name}Response>")


def _to_xml(shape, value):
    if shape.type_name == "structure":
        members = shape.members
        present = (name for name, item in value.items() if item is not None and name in members)
        return "".join(_element(members[name], name, value[name]) for name in present)
    if shape.type_name == "list":
        return "".join(_element(shape.member, "member", item) for item in value)
    if isinstance(value, datetime):
        return value.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%f")[:-3] + "Z"
    return str(value).lower() if isinstance(value, bool) else escape(str(value))


def _element(shape, name, value):
    tag = shape.serialization.get("name", name)
    return f"<{tag}>{_to_xml(shape, value)}</{tag}>"


def encode_error(service, error):
    protocol = model(service).resolved_protocol
    if protocol.endswith("json"):
        body = json.dumps({"__type": error.code, "message": error.message}).encode()
        return Reply(error.status, body, {"Content-Type": "application/json", "x-amzn-ErrorType": error.code})
    detail = f"<Error><Code>{error.code}</Code><Message>{escape(error.message)}</Message></Error>"
    if protocol == "ec2":
        return _xml_reply(error.status, f"<Response><Errors>{detail}</Errors><RequestID>0</RequestID></Response>")
    return _xml_reply(error.status, f"<ErrorResponse>{detail}<RequestId>0</RequestId></ErrorResponse>")


def _xml_reply(status, text):
    return Reply(status, text.encode(), {"Content-Type": "text/xml"})
