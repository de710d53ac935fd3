"""Reads pods in the API server's binary form, which it sends in half the time of JSON."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Any, BinaryIO

from .._libraries import msgspec
from .pod_schema import DESCRIPTOR

MEDIA_TYPE = "application/vnd.kubernetes.protobuf"
MAGIC = b"k8s\0"
# About 800 pods.
_PART_BYTES = 2**21
_CUT_SHORT = "the list was cut short"


def parse_pod_list(content: bytes) -> Any:
    """Returns a PodList message with only the fields of pod.proto. A proxy may have answered in JSON."""
    return _parse(content, "PodList", "list")


def parse_pod(content: bytes) -> Any:
    return _parse(content, "Pod", "pod")


def watch_events(stream: BinaryIO) -> Iterator[tuple[str, bytes]]:
    """Yields the type and the object of each event. Each comes after its length."""
    while length := stream.read(4):
        event = _message_class("WatchEvent").FromString(stream.read(int.from_bytes(length, "big")))
        yield event.type, event.object.raw


def list_in_parts(response: Any) -> Iterator[bytes]:
    """Cuts a list into short lists as it arrives, each with the list's metadata, so that it is never all in memory."""
    response.auto_close = False
    stream = io.BufferedReader(response, _PART_BYTES)
    stream.read(len(MAGIC))
    _field(stream)  # the list's kind
    tag, left = stream.read(1), _read_length(stream)[1]
    metadata = _field(stream)
    left -= len(metadata)
    while True:
        fields, end = [metadata], max(0, left - _PART_BYTES)
        while left > end:
            fields.append(item := _field(stream))
            left -= len(item)
        yield b"".join((MAGIC, tag, _as_length(sum(map(len, fields))), *fields))
        if left <= 0:
            return


def _field(stream: BinaryIO) -> bytes:
    """Reads a field that is a message, with its tag and its length."""
    tag, (prefix, length) = stream.read(1), _read_length(stream)
    content = stream.read(length)
    if len(content) < length:
        raise OSError(_CUT_SHORT)
    return tag + prefix + content


def _read_length(stream: BinaryIO) -> tuple[bytes, int]:
    """Returns a varint's bytes, and its value."""
    prefix, length = b"", 0
    while byte := stream.read(1):
        length |= (byte[0] & 127) << 7 * len(prefix)
        prefix += byte
        if byte[0] < 128:
            return prefix, length
    raise OSError(_CUT_SHORT)


def _as_length(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _as_length(number >> 7)


def _parse(content: bytes, name: str, field: str) -> Any:
    if not content.startswith(MAGIC):
        message = _message_class(name)
        return message(**_from_json(msgspec.json.decode(content), message.DESCRIPTOR))
    response = _message_class(f"{name}Response").FromString(memoryview(content)[len(MAGIC) :])
    response.DiscardUnknownFields()
    return getattr(response, field)


def error_text(content: bytes) -> str:
    """Returns the message of a refusal, if it is in the binary form."""
    if not content.startswith(MAGIC):
        return ""
    return str(_message_class("ErrorResponse").FromString(content[len(MAGIC) :]).status.message)


def to_json(message: Any) -> Any:
    """Returns what the server would have sent as JSON, which leaves out empty values."""
    if isinstance(message, (str, int)):
        return message
    if message.DESCRIPTOR.name == "Quantity":
        return message.text
    fields: dict[str, Any] = {}
    for field, value in message.ListFields():
        if field.message_type and field.message_type.name.endswith("Entry"):
            fields[field.json_name] = {entry.key: to_json(entry.value) for entry in value}
        elif field.name == "inline":
            fields |= to_json(value)
        elif field.is_repeated:
            fields[field.json_name] = list(map(to_json, value))
        elif field.message_type:
            fields[field.json_name] = to_json(value)
        elif value:
            fields[field.json_name] = value
    return fields


def _from_json(value: Any, kind: Any) -> Any:
    """Returns the arguments for a message of that kind. Kubernetes's JSON is not protobuf's, so json_format fails."""
    match kind and kind.name:
        case None:
            return value
        case "Quantity":
            return {"text": value}
        case "Time":
            return {"seconds": int(msgspec.convert(value, datetime).timestamp())}
        case "FieldsV1":
            return {"json": msgspec.json.encode(value)}
    fields = {}
    for field in kind.fields:
        inner = value if field.name == "inline" else value.get(field.json_name)
        if field.is_repeated and inner:
            items = ({"key": key, "value": each} for key, each in inner.items()) if isinstance(inner, dict) else inner
            fields[field.name] = [_from_json(item, field.message_type) for item in items]
        elif not field.is_repeated and inner is not None:
            fields[field.name] = _from_json(inner, field.message_type)
    return fields


@cache
def _message_class(name: str) -> Any:
    from google.protobuf import descriptor_pool, message_factory

    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(base64.b64decode(DESCRIPTOR))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
