"""Compiles pod.proto into a Python module: its descriptor, and a typed struct for each part of a pod."""

from __future__ import annotations

import base64
import re
import tempfile
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_tools import protoc

PROTO = Path(__file__).parent.parent / "plugins/module_utils/_kube/pod.proto"
HEADER = '''"""A pod as the API server sends it. Generated from pod.proto by `make generate`."""

from __future__ import annotations

from datetime import datetime

from .._libraries import field
from .._model.labels import Toleration
from .wire import LabelSelector, NodeSelector, NodeSelectorTerm, Wire
'''
# The messages that need no struct of their own.
EXISTING = {name: name for name in ("LabelSelector", "NodeSelector", "NodeSelectorTerm", "Toleration")} | {
    "Time": "datetime",
    "FieldsV1": "object",
}


def pod_schema() -> str:
    descriptor = compiled()
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(descriptor)
    structs: dict[str, str] = {}
    add_struct(pool.FindMessageTypeByName("Pod"), structs)
    constant = f'DESCRIPTOR = """\n{base64.encodebytes(descriptor).decode()}"""\n'
    return "\n\n".join([HEADER, *structs.values(), constant])


def compiled() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "descriptors")
        if protoc.main(["protoc", f"--proto_path={PROTO.parent}", f"--descriptor_set_out={output}", PROTO.name]):
            raise SystemExit(f"{PROTO} does not compile.")
        return descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file[0].SerializeToString()


def add_struct(message: Any, structs: dict[str, str]) -> str:
    """Adds the message's struct after those that it uses, and returns its name."""
    name: str = message.name
    if name not in EXISTING:
        inline = message.fields_by_name.get("inline")
        base = add_struct(inline.message_type, structs) if inline else "Wire"
        lines = [declaration(field, structs) for field in message.fields if field != inline]
        structs[name] = f"class {name}({base}):\n" + "".join(f"    {line}\n" for line in lines or ["pass"])
    return EXISTING.get(name, name)


def declaration(field: Any, structs: dict[str, str]) -> str:
    message = field.message_type
    if message and message.name.endswith("Entry"):
        return f"{field.name}: dict[str, str] = field(default_factory=dict)"
    kind = (
        add_struct(message, structs) if message else "str" if field.is_repeated else type(field.default_value).__name__
    )
    if field.is_required:
        return f"{field.name}: {kind} = field(default_factory={kind})"
    if field.is_repeated:
        kind, default = f"tuple[{kind}, ...]", "()"
    elif message:
        kind, default = f"{kind} | None", "None"
    else:
        default = repr(field.default_value).replace("'", '"')
    if field.json_name != re.sub("_(.)", lambda match: match[1].upper(), field.name):
        default = f'field(default={default}, name="{field.json_name}")'
    return f"{field.name}: {kind} = {default}"
