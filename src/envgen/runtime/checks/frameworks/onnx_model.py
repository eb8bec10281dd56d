"""Writes a small ONNX model, since the `onnx` package is seldom installed beside the runtime.

The numbers are those of the fields in onnx.proto.
"""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

_IR_VERSION, _OPSET, _FLOAT = 6, 11, 1  # old enough for every runtime since 1.0


class Node(NamedTuple):
    operator: str
    inputs: tuple[str, ...]
    output: str


def model(
    nodes: Sequence[Node], shapes: Mapping[str, Sequence[int]], outputs: Sequence[str]
) -> bytes:
    """`shapes` has each input's. Every value is a float32 tensor."""
    graph = _message(
        *((1, _node(node)) for node in nodes),
        (2, "envgen"),
        *((11, _value(name, shape)) for name, shape in shapes.items()),
        *((12, _value(name, None)) for name in outputs),
    )
    return _message((1, _IR_VERSION), (7, graph), (8, _message((2, _OPSET))))


def _node(node: Node) -> bytes:
    return _message(*((1, name) for name in node.inputs), (2, node.output), (4, node.operator))


def _value(name: str, shape: Sequence[int] | None) -> bytes:
    tensor = _message((1, _FLOAT))
    if shape:
        tensor += _message((2, _message(*((1, _message((1, size))) for size in shape))))
    return _message((1, name), (2, _message((1, tensor))))


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
    return encoded


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
