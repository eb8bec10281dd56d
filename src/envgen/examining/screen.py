"""Fits a report of `check` onto one screen. Its JSON keeps everything."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from envgen.runtime.checks import formats
from envgen.runtime.checks.reporting import some
from envgen.runtime.model.report import PASSED, SKIPPED, Report, Row

_MOST_IMPORTS, _MOST_WARNINGS = 3, 6
_LINES_WITH_NO_CAUSE = 6
_EXCEPTION = re.compile(r"[\w.]*[A-Z]\w+: ")


def screen(report: Report, colour: bool, advice: str) -> str:
    warnings = [warning for warning in report.warnings if warning not in (report.remark or "")]
    if len(warnings) > _MOST_WARNINGS + 1:
        more = len(warnings) - _MOST_WARNINGS
        warnings[_MOST_WARNINGS:] = [f"there are {more} more warnings; --json lists them"]
    nodes = dict.fromkeys(row.node for row in report.checks)
    checks = list(_without_fallbacks(report.checks))
    rows = [r for node in nodes for r in _joined([r for r in checks if r.node == node])]
    brief = replace(report, checks=tuple(map(_with_short_log, rows)), warnings=tuple(warnings))
    return formats.table(brief, colour, advice)


def _without_fallbacks(rows: Sequence[Row]) -> Iterator[Row]:
    """A pass without the GPU is told in the row that was skipped."""
    for row, following in zip_longest(rows, rows[1:]):
        passed_next = following and following.fallback and following.status == PASSED
        if row.status == SKIPPED and passed_next and following.device_kind == "cpu":
            yield replace(row, device="(only on the CPU)")
        elif not (row.fallback and row.status == PASSED):
            yield row


def _joined(rows: Sequence[Row]) -> list[Row]:
    """Imports that ended alike share a row: one wrong NumPy can break dozens."""
    groups: dict[object, list[Row]] = {}
    for number, row in enumerate(rows):
        why = row.diagnosis
        ending = why and (why.cause, row.log if why.id == "unknown" else "")
        groups.setdefault(ending if row.name.startswith("import ") else number, []).append(row)
    joined = []
    for group in groups.values():
        if len(group) <= _MOST_IMPORTS:
            joined += group
        else:
            names = some([row.name.removeprefix("import ") for row in group], 1, " ")
            seconds = max(row.seconds for row in group)
            joined.append(replace(group[0], name=f"import {names}", seconds=seconds))
    return joined


def _with_short_log(row: Row) -> Row:
    if row.status == PASSED or not row.diagnosis:
        return row
    lines = row.log.splitlines()
    if row.diagnosis.id == "unknown":
        return replace(row, log="\n".join(lines[-_LINES_WITH_NO_CAUSE:]))
    errors = [line for line in lines if _EXCEPTION.match(line)]
    return replace(row, log="".join((errors or lines)[-1:]))
