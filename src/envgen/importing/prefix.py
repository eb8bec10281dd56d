"""Reads a live conda environment or venv from its records. Its Python is not started."""

import json
import re
from dataclasses import replace
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.utils import canonicalize_name

from envgen.importing import conda_specs, pip_specs, platforms
from envgen.importing.credentials import without_credentials
from envgen.importing.draft import Draft
from envgen.importing.variables import add_variable
from envgen.runtime.activation.environ import UNSET
from envgen.runtime.base.errors import InputError
from envgen.runtime.base.files import read_json
from envgen.runtime.base.names import requirement_name
from envgen.support.text import Where, read_text, shown

_SITE_PACKAGES = ("lib/python*/site-packages", "Lib/site-packages")


def read(folder: Path, draft: Draft) -> None:
    draft.name = folder.parent.name if folder.name in (".venv", "venv", "env") else folder.name
    owned: set[str] = set()  # the files and folders that conda installed
    if (folder / "conda-meta").is_dir():
        draft.format = "a conda environment"
        owned = _read_conda(folder, draft)
    elif (folder / "pyvenv.cfg").is_file():
        draft.format = "a venv"
        _read_venv(folder / "pyvenv.cfg", draft)
    else:
        raise InputError(
            f"{shown(folder)} is neither a conda environment nor a venv",
            "give the folder that holds conda-meta or pyvenv.cfg",
        )
    # conda links lib/python3.1 to lib/python3.10.
    sites = {site.resolve() for pattern in _SITE_PACKAGES for site in folder.glob(pattern)}
    for record in sorted(path for site in sites for path in site.iterdir()):
        where = Where(record, 0)
        if record.suffix in (".dist-info", ".egg-info") and record.name not in owned:
            with draft.reading(where):
                _add_distribution(record, draft)
        elif record.suffix in (".egg-link", ".egg") and record.name not in owned:
            draft.note("left out, as setup.py installed it; add its folder", record.stem, where)
    for script in sorted(folder.glob("etc/conda/activate.d/*")):
        if script.name not in owned:
            reason = "left out, as scripts are not read; put its variables under `env`"
            draft.note(reason, script.name, Where(script, 0))


def _read_venv(file: Path, draft: Draft) -> None:
    draft.kind = "venv"
    text = read_text(file)
    if version := re.search(r"^version(?:_info)? *= *([0-9]+\.[0-9]+)", text, re.M):
        draft.python = version[1]
    if home := re.search(r"^home *= *(.*)", text, re.M):
        platforms.add_folder_clue(home[1], draft)
    if re.search(r"^include-system-site-packages *= *true", text, re.M | re.I):
        draft.note(
            "the packages that it sees in the system's Python are left out", "", Where(file, 0)
        )


def _read_conda(folder: Path, draft: Draft) -> set[str]:
    owned: set[str] = set()
    requested = _requested(folder / "conda-meta" / "history")
    for file in sorted(folder.glob("conda-meta/*.json")):
        where, record = Where(file, 0), read_json(file)
        with draft.reading(where):
            if not isinstance(record, dict) or not isinstance(record.get("url"), str):
                raise ValueError("this record of a package is damaged, or has no url")
            files = "\n".join(_texts(record.get("files")))
            owned.update(re.findall(r"(?:site-packages|activate\.d)[/\\]([^/\\\n]+)", files))
            depends = _texts(record.get("depends"))
            conda_specs.add_system_needs(depends, draft)
            url = without_credentials(record["url"], where, draft)
            if entry := conda_specs.file_entry(url, record, where, draft):
                needs = conda_specs.dependency_names(depends)
                asked = entry.name in requested or None
                draft.conda.append(replace(entry, needs=needs, requested=asked))
    state = folder / "conda-meta" / "state"
    for name, value in _mapping(_mapping(read_json(state)).get("env_vars")).items():
        if value != UNSET:
            text = without_credentials(str(value), Where(state, 0), draft)
            add_variable(name, text, Where(state, 0), draft, expands=False)
    return owned


def _requested(history: Path) -> set[str]:
    """The names typed on conda's command lines."""
    text = read_text(history) if history.is_file() else ""
    lists = re.findall(r"^# (?:update|install|create) specs: (.*)", text, re.M)
    specs = (spec for line in lists for spec in re.findall(r"""['"](?:\S+::)?(\w[\w.-]*)""", line))
    return set(conda_specs.dependency_names(specs))


def _add_distribution(record: Path, draft: Draft) -> None:
    where, distribution = Where(record, 0), PathDistribution(record)
    metadata = distribution.metadata
    if not metadata or "Name" not in metadata or "Version" not in metadata:
        draft.note("left out, as its record has no name or version", record.name, where)
        return
    name = metadata["Name"]
    if draft.kind == "venv" and name == "pip":
        draft.note("left out, as it came with the venv", name, where)
        return
    origin = without_credentials(distribution.read_text("direct_url.json") or "{}", where, draft)
    line = _direct(name, _mapping(json.loads(origin))) or pip_specs.pinned(
        name, metadata["Version"]
    )
    tags = re.findall(r"^Tag: (\S+)", distribution.read_text("WHEEL") or "", re.M)
    draft.platform_clues += filter(None, map(pip_specs.wheel_platform, tags))
    pip_specs.add_wheel_needs(tags, draft)
    if entry := pip_specs.pip_entry(line, where, draft):
        if entry.spec.kind == "index" and not entry.spec.specifier:  # its folder is gone
            entry = replace(entry, spec=replace(entry.spec, specifier=f"=={metadata['Version']}"))
        always = [
            text for text in distribution.requires or () if "extra" not in text.partition(";")[2]
        ]
        needs = tuple(map(requirement_name, always))
        # uv marks every package as requested.
        by_pip = (distribution.read_text("INSTALLER") or "").strip() == "pip"
        asked = (by_pip and (record / "REQUESTED").exists()) or None
        draft.pip.append(replace(entry, name=canonicalize_name(name), needs=needs, requested=asked))


def _direct(name: str, origin: dict[str, object]) -> str | None:
    """The requirement for a package that came from a URL or a folder and not from an index."""
    if not (url := origin.get("url")):
        return None
    fragment = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    if vcs := _mapping(origin.get("vcs_info")):
        return f"{name} @ {vcs.get('vcs')}+{url}@{vcs.get('commit_id')}{fragment}"
    if _mapping(origin.get("dir_info")).get("editable"):
        return f"-e {url}"
    archive = _mapping(origin.get("archive_info"))
    algorithm, _, only_hash = str(archive.get("hash")).partition("=")  # all that pip 23.0 records
    digest = ({algorithm: only_hash} | _mapping(archive.get("hashes"))).get("sha256")
    return f"{name} @ {url}{fragment}" + (f" --hash=sha256:{digest}" if digest else "")


def _mapping(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {}


def _texts(value: object) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else []
