"""Public environment files. Only those that use conda-forge alone are ever locked."""

import re

import pytest
import yaml
from harness.importing import import_path
from harness.tools import corpus
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from rattler import MatchSpec

from envgen.runtime.base.errors import InputError

# pip refuses both as well.
REFUSED = {
    "conda__conda-lock__5.yml": ":8: a hash is written --hash=sha256: and 64 hex digits",
    "conda__conda__1.yml": ":18: 'git+{ARGH_PATH_PLACEHOLDER}#egg=argh' is not a git URL",
}


def files():
    return sorted(corpus().glob("*/*"))


def input_specs(file):
    """Each package as ("conda" or "pip", text), read with none of the importer's code."""
    data = file.read_bytes()
    text = data.decode("utf-16" if data[:2] == b"\xff\xfe" else "utf-8")
    lines = [
        re.sub(r"(^|\s)#.*", "", line).strip() for line in text.replace("\\\n", "").splitlines()
    ]
    lines = [line for line in lines if line and line != "@EXPLICIT"]
    match file.parent.name:
        case "requirements":
            return [("pip", line) for line in lines]
        case "conda-list":
            return [("conda", "=".join(line.split()[:3])) for line in lines]
        case "explicit":
            return [("conda", line) for line in lines]
        case "conda-lock":
            return [
                ("conda", f"{p['url']}#{p['hash']['sha256']}")
                if p["manager"] == "conda"
                else ("pip", p["url"] if "source" in p else f"{p['name']}=={p['version']}")
                for p in yaml.safe_load(text)["package"]
            ]
    specs = []
    for item in yaml.safe_load(text)["dependencies"] or []:
        for key, value in item.items() if isinstance(item, dict) else [("conda", item)]:
            specs += [("pip", line) for line in value or []] if key == "pip" else [("conda", value)]
    return specs


def is_in_recipe(side, text, result):
    variants = result.recipe.variants.values()
    if side == "conda":
        held = {str(spec) for variant in variants for spec in variant.conda.packages}
        if "://" not in text:
            channel, colons, spec = text.rpartition("::")
            return f"{channel}{colons}{MatchSpec(spec)}" in held
        file, _, digest = text.rpartition("/")[2].partition("#")
        name, version, build = re.sub(r"\.(conda|tar\.bz2)$", "", file).rsplit("-", 2)
        return any(
            f"{name} =={version} {build}[" in spec and (digest or file) in spec for spec in held
        )
    held = [spec for variant in variants for spec in variant.pip.packages]
    if "://" in text or text.startswith("-"):  # options, URLs and folders
        words = [re.sub(r"#.*|^\./|^--no-binary=|/$", "", word) for word in text.split()]
        body = result.text.partition("# Notes")[0]
        return all(
            word.split("@git+")[-1] in body
            for word in words
            if not re.match(r"-|\w[\w-]* ?$", word)
        )
    try:
        wanted = Requirement(text.partition(" --hash")[0])
    except InvalidRequirement:
        return False
    expected = (
        canonicalize_name(wanted.name),
        wanted.extras,
        str(wanted.specifier),
        str(wanted.marker or ""),
        set(re.findall("sha256:(\\w+)", text)),
    )
    return any(
        (spec.name, set(spec.extras), spec.specifier, spec.marker) == expected[:4]
        and expected[4] <= set(spec.hashes)
        for spec in held
    )


def test_every_spec_of_every_file_is_in_the_recipe_or_the_report(tmp_path):
    counted, reported = 0, []
    for file in files():
        if file.name in REFUSED:
            with pytest.raises(InputError, match=re.escape(REFUSED[file.name])):
                import_path(file, tmp_path)
            continue
        result = import_path(file, tmp_path)
        for side, text in input_specs(file):
            counted += 1
            if not is_in_recipe(side, text, result):
                subject = re.split(r"[\s:]", text)[-1].partition("=")[0]
                assert re.search(rf":\d+: {re.escape(subject)}: left out", result.report), (
                    file,
                    text,
                )
                reported.append(subject)
    assert len(files()) == 46 and counted > 1000
    assert sorted(reported) == ["requirements.txt", "requirements.txt", "tvae"]


def test_loosening_accounts_for_every_package_too(tmp_path):
    def names(result):
        variants = result.recipe.variants.values()
        specs = [spec for v in variants for spec in (*v.conda.packages, *v.pip.packages)]
        return {spec.name for spec in specs if spec.name}

    for file in (file for file in files() if file.name not in REFUSED):
        exact, loose = (import_path(file, tmp_path, loosen=flag) for flag in (False, True))
        for name in names(exact) - names(loose):
            assert re.search(rf" {re.escape(name)}( \(line|: left out as indirect)", loose.report)
        for variant in loose.recipe.variants.values():
            pinned = [
                spec for spec in variant.conda.packages if re.search(r" ==\S+ \w", spec.match)
            ]
            assert not pinned, file


def import_for_locking(project, file, *options):
    project.envgen("import", corpus() / file, "--name", "demo", *options)
    recipe = (project.path / "recipes" / "demo.yaml").read_text().partition("# Notes")[0]
    assert "channels: [conda-forge]" in recipe and not re.search("://|::", recipe)


@pytest.mark.parametrize(
    ("file", "side", "name", "version"),
    [
        ("binder-examples__conda__1.yml", "conda", "python", "3.11."),
        ("conda__conda-lock__1.yaml", "conda", "cudatoolkit", "11."),
        ("conda__conda-lock__3.yml", "conda", "mkl", ""),
        ("conda__conda-lock__6.yml", "pip", "psutil", ""),
        ("conda__conda-lock__7.yaml", "conda", "dask", ""),
        ("conda__conda-lock__8.yml", "conda", "python", "3.10."),
        ("inducer__pyopencl__1.yml", "conda", "pocl", ""),
        ("mamba-org__mamba__2.yaml", "conda", "numpy", "1."),
        ("mamba-org__mamba__3.yaml", "conda", "micromamba", "0.24.0"),
        ("prefix-dev__pixi__2.yml", "pip", "palettable", ""),
    ],
)
def test_a_conda_forge_file_goes_on_to_a_lock(project, file, side, name, version):
    import_for_locking(project, f"environment/{file}")
    project.envgen("lock", "demo")
    assert project.locked()[side][name]["version"].startswith(version)


@pytest.mark.parametrize(
    ("file", "options", "check"),
    [
        ("environment/conda__rattler__1.yaml", [], "import numpy"),
        ("environment/conda__conda-lock__9.yml", [], "import requests, idna"),
        ("conda-lock/conda__conda-lock__1.yml", ["--loosen"], "import requests, idna"),
    ],
)
def test_a_conda_forge_file_goes_on_to_a_proven_environment(project, file, options, check):
    import_for_locking(project, file, *options)
    project.envgen("create", "demo", "--no-validate")
    report = project.report()
    assert report["verdict"] == "proven"
    assert {c["name"]: c["status"] for c in report["checks"]}[check] == "passed"
