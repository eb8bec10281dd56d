"""What an environment holds, from the records that its installers left."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.markers import UndefinedComparison
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion

from envgen.examining.place import Place
from envgen.runtime.base.files import read_json
from envgen.runtime.base.names import canonical, requirement_name
from envgen.runtime.base.urls import to_path
from envgen.runtime.install.integrity import is_as_conda_left_it
from envgen.runtime.install.inventory import CondaRecord, Distribution, conda_records
from envgen.runtime.model.prefix import Prefix


@dataclass(frozen=True)
class Package:
    """A Python distribution."""

    name: str
    version: str
    info: Path  # its .dist-info or .egg-info
    requires: tuple[Requirement, ...]  # those that hold here, with no extra
    mentions: frozenset[str]  # the names in all of its requirements
    files: Mapping[str, str]  # by their paths from `site`; a hash where one is recorded
    conda: CondaRecord | None  # the conda package that brought it
    is_in_prefix: bool  # not in the user site, for one
    from_system: bool  # apt or its like installed it

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def site(self) -> Path:
        return self.info.parent

    @property
    def from_pip(self) -> bool:
        return not self.conda and not self.from_system

    @cached_property
    def source_folder(self) -> Path | None:
        """That of an editable install."""
        origin = read_json(self.info / "direct_url.json")
        with contextlib.suppress(TypeError, KeyError):
            return to_path(origin["url"]) if origin["dir_info"]["editable"] else None
        return None

    @cached_property
    def top_names(self) -> frozenset[str]:
        """What it puts straight on the import path, without suffixes."""
        names = {path.partition("/")[0].partition(".")[0] for path in self.files}
        if not names or self.source_folder:
            listing = self.info / "top_level.txt"
            listed = listing.read_text("utf-8", "replace").split() if listing.is_file() else []
            names = set(listed or [self.name.replace("-", "_")])
        return frozenset(name for name in names if name.isidentifier() and name != "__pycache__")


@dataclass(frozen=True)
class Contents:
    every: Sequence[Package]  # in the order of the import path, hidden ones included
    conda: Mapping[str, CondaRecord]
    gone: frozenset[str] = frozenset()  # conda's distributions whose metadata has been deleted

    @cached_property
    def packages(self) -> Mapping[str, Package]:
        """Those that an import finds. Of two in one folder, pip's was written over conda's."""
        sites = list(dict.fromkeys(each.site for each in self.every))
        ranked = sorted(self.every, key=lambda each: (-sites.index(each.site), each.from_pip))
        return dict(sorted({each.name: each for each in ranked}.items()))

    @cached_property
    def conda_providers(self) -> Mapping[str, CondaRecord]:
        """For each distribution that conda installed, even if pip has replaced it since."""
        return {
            Distribution.at(Path(folder)).name: record
            for record in self.conda.values()
            for folder in record.metadata_folders()
        }


def read_contents(place: Place, sites: Sequence[Path], markers: Mapping[str, str]) -> Contents:
    prefix = Prefix(place.prefix)
    records = conda_records(prefix)
    by_folder = {folder: record for record in records for folder in record.metadata_folders()}
    every = []
    for info in _metadata_folders(sites):
        record = by_folder.get(info.name) if info.is_relative_to(place.prefix) else None
        if record and not is_as_conda_left_it(info, record, prefix):
            record = None
        every.append(_package(info, record, place, markers))
    gone = frozenset(
        Distribution.at(Path(folder)).name
        for folder, record in by_folder.items()
        if not any((place.prefix / path).exists() for path in record.paths if folder in path)
        and not (prefix.site_packages / folder).exists()
    )
    return Contents(every, {record.name: record for record in records}, gone)


def _metadata_folders(sites: Sequence[Path]) -> Iterator[Path]:
    for site in {site.resolve(): site for site in sites}.values():
        with contextlib.suppress(OSError):
            for name in sorted(os.listdir(site)):
                # pip renames what it is about to remove, and a kill leaves that behind.
                if name.endswith((".dist-info", ".egg-info")) and not name.startswith("~"):
                    yield site / name


def _package(
    info: Path, record: CondaRecord | None, place: Place, markers: Mapping[str, str]
) -> Package:
    by_name, distribution = Distribution.at(info), PathDistribution(info)
    name, version, lines = by_name.name, by_name.version, []
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):  # damaged metadata
        metadata = distribution.metadata
        name = canonical(metadata["Name"] or name)
        version, lines = metadata["Version"] or version, distribution.requires or []
    if record:
        files = {
            p.partition("site-packages/")[2]: "" for p in record.paths if "site-packages/" in p
        }
    else:
        files = dict(by_name.record())
    installer = info / "INSTALLER"
    by_pip = installer.is_file() and installer.read_bytes().strip() not in (b"debian", b"rpm")
    is_borrowed = place.kind == "system" or not info.is_relative_to(place.prefix)
    from_system = is_borrowed and not by_pip and not files
    requires, mentions = tuple(_holding(lines, markers)), frozenset(map(requirement_name, lines))
    return Package(
        name, version, info, requires, mentions, files, record, not is_borrowed, from_system
    )


def _holding(lines: Sequence[str], markers: Mapping[str, str]) -> Iterator[Requirement]:
    for line in lines:
        with contextlib.suppress(InvalidRequirement, UndefinedComparison, InvalidVersion):
            requirement = Requirement(line)
            if not requirement.marker or requirement.marker.evaluate({**markers, "extra": ""}):
                requirement.name, requirement.marker = canonical(requirement.name), None
                yield requirement
