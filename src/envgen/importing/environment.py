"""Reads environment.yml."""

import re
from pathlib import Path

from envgen.importing import conda_specs, nodes, platforms
from envgen.importing.draft import Draft, Platforms
from envgen.importing.requirements import NO_PLACE, PipLines
from envgen.importing.selectors import selected
from envgen.importing.source import without_comment
from envgen.importing.variables import add_variable
from envgen.support import yamltree
from envgen.support.text import Where, did_you_mean
from envgen.support.yamltree import Map, Node, Text

_KEYS = ("name", "channels", "dependencies", "variables", "platforms", "prefix")
_SELECTOR = re.compile(r"\s#\s*\[([^\[\]]+)\]")


def read(text: str, path: Path, draft: Draft) -> None:
    document = yamltree.parse(text, path)
    if not isinstance(document, Map):
        draft.problems.add(document.where, "", "expected the keys of an environment file")
        return
    reader = _Reader(text.split("\n"), draft)
    for key, value in document.items():
        with draft.reading(key.where):
            if key not in _KEYS:
                draft.note(NO_PLACE, f"{key}{did_you_mean(key, _KEYS)}", key.where)
            elif not yamltree.is_null(value):
                reader.section(key, value)


class _Reader:
    def __init__(self, lines: list[str], draft: Draft) -> None:
        found = enumerate(map(_SELECTOR.search, lines), 1)
        self.selectors = {number: match[1] for number, match in found if match}
        self.draft = draft

    def section(self, key: Text, value: Node) -> None:
        draft = self.draft
        match key:
            case "name":
                draft.name = nodes.text(value, key)
            case "prefix":
                platforms.add_folder_clue(nodes.text(value, key), draft)
                draft.note("left out; `envgen create --prefix` chooses the folder", key, key.where)
            case "platforms":
                for item in nodes.items(value):
                    platforms.declare(nodes.text(item, "a platform"), item.where, draft)
            case "channels":
                for item in nodes.items(value):
                    channel = self.unselected(nodes.text(item, "a channel"))
                    conda_specs.add_channel(channel, item.where, draft)
            case "variables":
                if not isinstance(value, Map):
                    raise ValueError("variables must be a mapping, such as NAME: value")
                for name, item in value.items():
                    content = nodes.text(item, f"the value of {name}")
                    add_variable(self.unselected(name), content, name.where, draft, expands=False)
            case "dependencies":
                for item in nodes.items(value):
                    self.dependency(item, None)

    def dependency(self, node: Node, outer: Platforms) -> None:
        with self.draft.reading(node.where):
            if not isinstance(node, Map):
                spec = without_comment(nodes.text(node, "a dependency"))
                if re.search(r"^-|\s-\s", spec):
                    raise ValueError(f"'{spec}' is not one conda spec; check the indentation")
                conda_specs.add_spec(spec, node.where, self.draft, self.narrowed(node.where, outer))
                return
            for key, value in node.items():
                chosen = self.narrowed(key.where, outer)
                if key == "pip":
                    self.pip_block(value, chosen)
                elif selector := re.fullmatch(r"sel\((.*)\)", key):
                    chosen = self.applied(selector[1], key.where, chosen)
                    for item in nodes.items(value):
                        self.dependency(item, chosen)
                else:
                    raise ValueError(f"'{key}:' is neither `pip:` nor `sel(...):`; remove the ':'")

    def pip_block(self, block: Node, outer: Platforms) -> None:
        for item in nodes.items(block):
            with self.draft.reading(item.where):
                line = without_comment(nodes.text(item, "a pip requirement"))
                lines = PipLines(self.draft, (item.where.file,), self.narrowed(item.where, outer))
                if line:
                    lines.read_line(line, item.where)

    def narrowed(self, where: Where, outer: Platforms) -> Platforms:
        expression = self.selectors.get(where.line)
        return self.applied(expression, where, outer) if expression else outer

    def applied(self, expression: str, where: Where, outer: Platforms) -> Platforms:
        chosen = selected(expression)
        if chosen is None:
            reason = "this selector is not about platforms, so the line holds on all"
            self.draft.note(reason, f"[{expression}]", where)
            return outer
        return chosen if outer is None else chosen & outer

    def unselected(self, text: Text) -> Text:
        if text.where.line in self.selectors:
            self.draft.note("kept for every platform, despite its selector", text, text.where)
        return text
