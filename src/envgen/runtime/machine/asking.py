"""The child process in which one driver is asked about itself."""

from dataclasses import dataclass
from typing import Optional, Tuple

from ..base.serving import Answer, serve
from ..model.host import Nvidia, OpenclDevice


@dataclass(frozen=True)
class Question:
    opencl_library: Optional[str] = None  # without one, NVIDIA's driver is asked


@dataclass(frozen=True)
class Reply:
    nvidia: Optional[Nvidia] = None
    opencl: Tuple[OpenclDevice, ...] = ()


def main(job_file: str) -> int:
    return serve(job_file, Question, _ask)


def _ask(question: Question, answer: Answer) -> None:
    from . import drivers

    library = question.opencl_library
    answer(Reply(opencl=drivers.opencl(library)) if library else Reply(nvidia=drivers.nvidia()))
