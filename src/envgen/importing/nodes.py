"""Takes values of a known shape out of a YAML tree. A wrong shape raises ValueError."""

from envgen.support.yamltree import Items, Map, Node, Text, is_null


def fields(node: Node | None, what: str) -> dict[str, Node]:
    if node is None or is_null(node):
        return {}
    if not isinstance(node, Map):
        raise ValueError(f"{what} must be a mapping")
    return {str(key): value for key, value in node.items() if not is_null(value)}


def items(node: Node | None) -> list[Node]:
    """One value may stand for a list of one."""
    found = node if isinstance(node, Items) else [node]
    return [item for item in found if item is not None and not is_null(item)]


def text(node: Node | None, what: str) -> Text:
    if not isinstance(node, Text):
        raise ValueError(f"{what} is missing" if node is None else f"{what} must be plain text")
    if "\0" in node:
        raise ValueError(f"{what} holds a NUL character")
    return node
