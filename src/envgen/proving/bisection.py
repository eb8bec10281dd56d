"""Narrows a list to a smallest part that still passes a test."""

from collections.abc import Callable, Sequence
from typing import TypeVar

_T = TypeVar("_T")


def smallest_part(items: Sequence[_T], suffices: Callable[[list[_T]], bool]) -> list[_T]:
    """A part of `items` that suffices, and from which no single item can be dropped.

    Assumes that the whole list suffices and that the empty one does not. Each item of the result
    costs about log2(len(items)) tests.
    """

    def narrowed(kept: list[_T], candidates: list[_T]) -> list[_T]:
        if len(candidates) < 2:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        for half in (first, second):
            if suffices(kept + half):
                return narrowed(kept, half)
        needed = narrowed(kept + second, first)
        return needed + narrowed(kept + needed, second)

    found = narrowed([], list(items))
    # Halving assumes that a larger part suffices too. With packages that can be false, so check.
    if not suffices(found):
        found = list(items)
    for item in list(found):
        rest = [other for other in found if other != item]
        if rest and suffices(rest):
            found = rest
    return found
