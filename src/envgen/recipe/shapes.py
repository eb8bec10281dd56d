"""A small vocabulary of YAML shapes. Each one checks a node and describes itself in JSON Schema."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from envgen.runtime.base.errors import InputError
from envgen.runtime.base.secrets import redact
from envgen.support.text import Where, did_you_mean
from envgen.support.yamltree import Items, Map, Node, Text, is_null

_SHOWN_PROBLEMS = 50
_SHOWN_ENDS = 300
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

# Checked YAML. Its keys and their types are those of the `Record` that read it.
Document: TypeAlias = dict[str, Any]


class Problems:
    """Gathers every fault, so that the user sees them all at once."""

    def __init__(self) -> None:
        self._found: dict[tuple[Where, str], None] = {}

    def add(self, where: Where, key: str, message: str) -> None:
        if len(message) > 2 * _SHOWN_ENDS:  # it quotes a very long value
            message = redact(message)
            message = f"{message[:_SHOWN_ENDS]} ... {message[-_SHOWN_ENDS:]}"
        self._found[where, f"{key}: {message}" if key else message] = None

    def raise_any(self) -> None:
        lines = [f"{where}: {message}" for where, message in sorted(self._found)]
        if len(lines) == 1:
            raise InputError(lines[0])
        if lines:
            raise InputError("\n  ".join([f"{len(lines)} problems", *lines[:_SHOWN_PROBLEMS]]))


class Shape(Protocol):
    def read(self, node: Node, key: str, problems: Problems) -> object:
        """The checked value, or None after adding a problem."""

    def schema(self) -> dict[str, Any]: ...


def _found(node: Node) -> str:
    if isinstance(node, Text):
        return "nothing" if node.null else f"'{node[:60]}'"
    return "a list" if isinstance(node, Items) else "a mapping"


@dataclass(frozen=True)
class Scalar:
    """Text, which must match `pattern`. `convert` may raise ValueError."""

    expected: str = "text"
    pattern: str | None = None
    convert: Callable[[Text], object] | None = None

    def read(self, node: Node, key: str, problems: Problems) -> object:
        if not isinstance(node, Text) or (
            self.pattern and not re.fullmatch(self.pattern, node, re.A)
        ):
            advice = "; quote text that holds ': ' or braces" if isinstance(node, Map) else ""
            problems.add(node.where, key, f"expected {self.expected}, found {_found(node)}{advice}")
            return None
        try:
            if "\0" in node:
                raise ValueError("a NUL character is not allowed")
            return self.convert(node) if self.convert else node
        except ValueError as error:
            problems.add(node.where, key, str(error))
            return None

    def schema(self) -> dict[str, Any]:
        pattern = {"pattern": f"^(?:{self.pattern})$"} if self.pattern else {}
        return {"type": ["string", "number", "boolean", "null"], **pattern}


@dataclass(frozen=True)
class Choice:
    options: Sequence[str]

    def read(self, node: Node, key: str, problems: Problems) -> Text | None:
        if isinstance(node, Text) and node in self.options:
            return node
        near = did_you_mean(node, self.options) if isinstance(node, Text) else ""
        expected = ", ".join(self.options)
        problems.add(node.where, key, f"expected one of {expected}; found {_found(node)}{near}")
        return None

    def schema(self) -> dict[str, Any]:
        return {"enum": [*self.options, None]}


class Flag:
    def read(self, node: Node, key: str, problems: Problems) -> bool | None:
        if isinstance(node, Text) and node.lower() in _BOOLEANS:
            return _BOOLEANS[node.lower()]
        problems.add(node.where, key, f"expected true or false, found {_found(node)}")
        return None

    def schema(self) -> dict[str, Any]:
        return {"type": ["boolean", "null"]}


@dataclass(frozen=True)
class ListOf:
    """A list. One item may stand for a list of one."""

    item: Shape

    def read(self, node: Node, key: str, problems: Problems) -> list[object]:
        nodes = node if isinstance(node, Items) else [node]
        values = [self.item.read(item, key, problems) for item in nodes if not is_null(item)]
        return [value for value in values if value is not None]

    def schema(self) -> dict[str, Any]:
        item = self.item.schema()
        return {"anyOf": [{"type": ["array", "null"], "items": item}, item]}


@dataclass(frozen=True)
class MapOf:
    """A mapping whose keys the user chooses."""

    key: Shape
    value: Shape

    def read(self, node: Node, key: str, problems: Problems) -> dict[object, object] | None:
        if not isinstance(node, Map):
            problems.add(node.where, key, f"expected a mapping, found {_found(node)}")
            return None
        pairs = [
            (self.key.read(name, key, problems), self.value.read(value, f"{key}.{name}", problems))
            for name, value in node.items()
        ]
        return {name: value for name, value in pairs if name is not None and value is not None}

    def schema(self) -> dict[str, Any]:
        return {
            "type": ["object", "null"],
            "propertyNames": self.key.schema(),
            "additionalProperties": self.value.schema(),
        }


@dataclass(frozen=True)
class Record:
    """A mapping with known keys, each given as its shape and its description."""

    fields: Mapping[str, tuple[Shape, str]]
    required: Sequence[str] = ()
    one_of: Sequence[str] = ()
    shorthand: str | None = None  # the field that plain text stands for

    def read(self, node: Node, key: str, problems: Problems) -> Document | None:
        where = node.where
        if is_null(node):
            node = Map()
        elif self.shorthand and isinstance(node, Text):
            node = Map({Text.at(self.shorthand, where): node})
        if not isinstance(node, Map):
            keys = ", ".join(self.fields)
            problems.add(where, key, f"expected a mapping (keys: {keys}), found {_found(node)}")
            return None
        values: Document = {}
        for name, child in node.items():
            if name not in self.fields:
                advice = (
                    did_you_mean(name, self.fields) or f"; the keys are {', '.join(self.fields)}"
                )
                problems.add(name.where, key, f"unknown key '{name}'{advice}")
            elif not is_null(child):
                path = f"{key}.{name}" if key else name
                values[name] = self.fields[name][0].read(child, path, problems)
        faults = [f"'{name}' is missing" for name in self.required if name not in values]
        if self.one_of and sum(name in values for name in self.one_of) != 1:
            faults.append(f"give exactly one of {', '.join(self.one_of)}")
        for fault in faults:
            problems.add(where, key, fault)
        if faults or any(values.get(name, "") is None for name in (*self.required, *self.one_of)):
            return None
        return {name: value for name, value in values.items() if value is not None}

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {
            "type": ["object", "null"],
            "additionalProperties": False,
            "properties": {
                name: {"description": description, **shape.schema()}
                for name, (shape, description) in self.fields.items()
            },
        }
        if self.required:
            schema["required"] = list(self.required)
        if self.one_of:
            schema["oneOf"] = [{"required": [name]} for name in self.one_of]
        return {"anyOf": [{"type": "string"}, schema]} if self.shorthand else schema
