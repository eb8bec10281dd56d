"""Jinja filters that keep a user's text as text in each shell."""

import shlex
from collections.abc import Callable

FILTERS: dict[str, Callable[..., str]] = {"sh": shlex.quote}
