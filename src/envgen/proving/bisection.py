"""Narrows a list to a smallest part that still passes a test."""

from collections.abc import Callable, Sequence
from typing import TypeVar

_T = TypeVar("_T")


def smallest_part(items: Sequence[_T], suffices: Callable[[list[_T]], bool]) -> list[_T]:
    """`items` as a whole must suffice, and nothing must not. No item of the result can be spared.

    One culprit among n costs about log2(n) tests, and each further one as many again.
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
    # Packages constrain each other, so holding more is not always better. Check the answer.
    if not suffices(found):
        found = list(items)
    for item in list(found):
        rest = [other for other in found if other != item]
        if rest and suffices(rest):
            found = rest
    return found
