"""Inputs and a comparison for the kernels whose frameworks cannot run without NumPy."""

from __future__ import annotations

from typing import Any

import numpy

from .devices import WrongResult


def operands(*shape: int) -> tuple[Any, Any]:
    """Two different float32 arrays, the same on every run."""
    random = numpy.random.RandomState(20210705)
    first, second = random.uniform(-100, 100, (2, *shape)).astype(numpy.float32)
    return first, second


def compare(what: str, got: Any, expected: Any) -> None:
    if got.shape != expected.shape:
        raise WrongResult(f"{what} has the shape {got.shape}, and NumPy's has {expected.shape}")
    wrong = numpy.flatnonzero(~numpy.isclose(got, expected, rtol=1e-5, atol=1e-5))
    if wrong.size:
        first = wrong[0]
        raise WrongResult(
            f"{what} differs from NumPy's in {wrong.size} of {got.size} values: "
            f"item {first} is {got.flat[first]:g}, not {expected.flat[first]:g}"
        )
