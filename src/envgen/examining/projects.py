"""The pixi or uv project that an environment belongs to."""

import os
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from envgen.examining.place import Place
from envgen.runtime.base.errors import InputError
from envgen.runtime.base.files import read_json
from envgen.runtime.base.names import canonical, requirement_name
from envgen.runtime.machine.platform import host_platform
from envgen.support.text import read_text, shown

_SCRIPTS = (".bat",) if sys.platform == "win32" else (".sh", ".bash")


@dataclass(frozen=True)
class Project:
    tool: Literal["pixi", "uv"]
    manifest: Path
    # The packages that it names itself, each with the flags that select that list.
    declared: Mapping[str, tuple[str, ...]]
    environment: str = ""
    scripts: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)


def find_project(place: Place) -> Project | None:
    prefix = place.prefix
    if place.kind == "venv":
        manifest = prefix.with_name("pyproject.toml")
        is_uvs = prefix.name == ".venv" and prefix.with_name("uv.lock").is_file()
        return _uv(manifest) if is_uvs and manifest.is_file() else None
    mark = read_json(prefix / "conda-meta" / "pixi")
    manifests = [Path(str(mark.get("manifest_path")))] if isinstance(mark, dict) else []
    if prefix.parent.name == "envs" and prefix.parents[1].name == ".pixi":
        manifests[:0] = [prefix.parents[2] / name for name in ("pixi.toml", "pyproject.toml")]
    found = next((file for file in manifests if file.is_file()), None)
    return _pixi(found, prefix.name) if found else None


def _read(manifest: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(manifest))
    except tomllib.TOMLDecodeError as error:
        hint = "mend it: it says how this environment is activated and changed"
        raise InputError(f"{shown(manifest)}: {error}", hint) from None


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _texts(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _required(document: dict[str, Any]) -> frozenset[str]:
    return frozenset(map(requirement_name, _texts(_table(document, "project").get("dependencies"))))


def _uv(manifest: Path) -> Project:
    document = _read(manifest)
    lists = {
        "--group": _table(document, "dependency-groups"),
        "--optional": _table(document, "project", "optional-dependencies"),
    }
    declared: dict[str, tuple[str, ...]] = {
        requirement_name(line): (flag, name)
        for flag, table in lists.items()
        for name, lines in table.items()
        for line in _texts(lines)
    }
    return Project("uv", manifest, declared | dict.fromkeys(_required(document), ()))


def _pixi(manifest: Path, environment: str) -> Project:
    document = _read(manifest)
    root = _table(document, "tool", "pixi") if manifest.name == "pyproject.toml" else document
    tables = list(_pixi_tables(root, environment))
    names = {
        canonical(name)
        for key in ("dependencies", "pypi-dependencies")
        for name in _table(root, key)
    }
    scripts = [
        os.path.join(manifest.parent, script)
        for table in tables
        for script in _texts(_table(table, "activation").get("scripts"))
    ]
    variables = {
        name: os.fsdecode(str(value).encode())  # so that any locale passes it on
        for table in tables
        for name, value in _table(table, "activation", "env").items()
    }
    runnable = tuple(path for path in scripts if path.endswith(_SCRIPTS) and os.path.isfile(path))
    return Project(
        "pixi",
        manifest,
        dict.fromkeys(_required(document) | names, ()),
        environment,
        runnable,
        variables,
    )


def _pixi_tables(root: dict[str, Any], environment: str) -> Iterator[dict[str, Any]]:
    """Those that hold for this environment on this platform. A later one wins."""
    entry = _table(root, "environments").get(environment)
    names = _texts(entry.get("features") if isinstance(entry, dict) else entry)
    features = [] if _table(entry).get("no-default-feature") else [root]
    features += [_table(root, "feature", name) for name in reversed(names)]
    platform = host_platform()
    targets = [*["unix"] * (sys.platform != "win32"), platform.partition("-")[0], platform]
    for feature in features:
        yield feature
        yield from (_table(feature, "target", target) for target in targets)
