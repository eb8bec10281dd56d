"""As much of Paddle's interface as paddle-add calls. The compiled library does the sum."""

import ctypes
from pathlib import Path
from types import SimpleNamespace

import numpy

__version__ = "stand-in"
_library = ctypes.CDLL(str(Path(__file__).parent / "base" / "libpaddle.so"))
device = SimpleNamespace(cuda=None)
to_tensor = numpy.ascontiguousarray


def _nothing(*_):
    pass


disable_static = set_device = is_compiled_with_cuda = _nothing
utils = SimpleNamespace(run_check=_nothing)


def add(first, second):
    total = numpy.empty_like(first)
    _library.add(first.ctypes, second.ctypes, total.ctypes, total.size)
    return SimpleNamespace(numpy=lambda: total, place=SimpleNamespace(is_gpu_place=lambda: False))
