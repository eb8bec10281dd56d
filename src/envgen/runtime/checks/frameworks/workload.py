"""The inputs that the tensor frameworks get, and the right answers, in plain Python.

The inputs are small whole numbers, which TF32 holds exactly, as float32 holds their sums. The filter
is not square, so cuDNN cannot choose Winograd's method, whose fractions TF32 would round.
"""

from __future__ import annotations

import math
from typing import Any, Iterator, Sequence

from .devices import WrongResult

ELEMENTWISE, MATMUL, CONVOLUTION = "the elementwise result", "the matmul", "the convolution"
_ROWS, _INNER, _COLUMNS = 32, 64, 48
_CHANNELS, _HEIGHT, _WIDTH, _FILTERS, _TALL, _WIDE = 8, 9, 10, 8, 2, 3
_TOLERANCE = 0.01  # for a sine or an FFT; a wrong whole number is off by 1


def _whole_numbers() -> Iterator[float]:
    """From -3 to 3, and the same on every run."""
    state = 20210705
    while True:
        state = state * 48271 % 2147483647
        yield float(state % 7 - 3)


_numbers = _whole_numbers()


def _filled(size: int, *inner: int) -> list[Any]:
    return [_filled(*inner) if inner else next(_numbers) for _ in range(size)]


LEFT, OTHER, RIGHT = _filled(_ROWS, _INNER), _filled(_ROWS, _INNER), _filled(_INNER, _COLUMNS)
IMAGES = _filled(1, _CHANNELS, _HEIGHT, _WIDTH)
FILTERS = _filled(_FILTERS, _CHANNELS, _TALL, _WIDE)


def check_elementwise(got: Any, what: str = ELEMENTWISE, sine: bool = True) -> None:
    """LEFT * OTHER + sin(LEFT). The sine makes a compiler link its maths library."""
    expected = [
        [a * b + (math.sin(a) if sine else a) for a, b in zip(left, other)]
        for left, other in zip(LEFT, OTHER)
    ]
    compare(what, got, expected)


def check_matmul(got: Any) -> None:
    """LEFT @ RIGHT."""
    columns = list(zip(*RIGHT))
    compare(MATMUL, got, [[_dot(row, column) for column in columns] for row in LEFT])


def check_convolution(got: Any) -> None:
    """IMAGES with FILTERS, channels first, with no padding and no flip."""

    def window(top: int, left: int) -> list[float]:
        rows = (row for channel in IMAGES[0] for row in channel[top : top + _TALL])
        return [value for row in rows for value in row[left : left + _WIDE]]

    windows = [
        [window(top, left) for left in range(_WIDTH - _WIDE + 1)]
        for top in range(_HEIGHT - _TALL + 1)
    ]
    weights = map(_flat, FILTERS)
    compare(CONVOLUTION, got, [[[[_dot(w, x) for x in row] for row in windows] for w in weights]])


def shares(count: int) -> list[list[float]]:
    """A different input for each device of an all-reduce."""
    return [[value + number for value in LEFT[number % _ROWS]] for number in range(count)]


def check_all_reduce(got: Sequence[Any]) -> None:
    """Each device's copy of the sum of the shares."""
    total = [sum(values) for values in zip(*shares(len(got)))]
    compare("the all-reduce", list(got), [total] * len(got))


def compare(what: str, got: Any, expected: Any) -> None:
    """Both are nested lists."""
    if _shape(got) != _shape(expected):
        raise WrongResult(f"{what} has the shape {_shape(got)}, not {_shape(expected)}")
    pairs = list(zip(_flat(got), _flat(expected)))
    wrong = [n for n, (one, right) in enumerate(pairs) if not abs(one - right) <= _TOLERANCE]
    if wrong:
        one, right = pairs[wrong[0]]
        raise WrongResult(
            f"{what} is wrong in {len(wrong)} of {len(pairs)} values: "
            f"item {wrong[0]} is {one:g}, not {right:g}"
        )


def _dot(first: Sequence[float], second: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(first, second))


def _flat(nested: Any) -> list[float]:
    return [x for item in nested for x in _flat(item)] if isinstance(nested, list) else [nested]


def _shape(nested: Any) -> tuple[int, ...]:
    if not isinstance(nested, list):
        return ()
    return (len(nested), *(_shape(nested[0]) if nested else ()))
