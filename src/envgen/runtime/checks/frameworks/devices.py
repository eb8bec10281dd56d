"""What the kernels share. Each has `find_devices(wanted)`, best first, and `compute(device)`."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy

KINDS = ("gpu", "accelerator", "cpu", "simulator")  # best first


class Device(NamedTuple):
    name: str
    kind: str
    driver: str
    handle: Any = None

    def fits(self, wanted: str) -> bool:
        return self.kind == wanted or (wanted == "any" and self.kind != "simulator")


class WrongResult(Exception):
    pass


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
