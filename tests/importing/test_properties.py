"""Whatever the input, the result is a recipe that loads or an error that names the input."""

import re

import pytest
from harness.importing import INDEX_FILES, MD5, SHA_A
from hypothesis import given, settings
from hypothesis import strategies as st

from envgen.importing.convert import import_file
from envgen.runtime.base.errors import InputError
from envgen.runtime.model.key import VariantKey

SEEDS = {
    "environment": """name: a
channels: [lab, defaults, ./c, "https://u:p@example.org/t/k/c"]
platforms: [linux-64, win-64]
dependencies:
  - python=3.10
  - lab::cudatoolkit >=11,<12  # [linux and not aarch64]
  - sel(win): vc=14=h1_0
  - blas[build=mkl]
  - pip:
      - --pre -i https://example.org/s
      - a[b]>=1 ; os_name == "nt"
variables: {A: $CONDA_PREFIX/x, PATH: "/b:$PATH"}
""",
    "requirements": f"""# with Python 3.9
-f ./w --no-binary a,b
-r other.txt
-c other.txt
numpy==1.0+cu118 ; python_version < "3.9" \\
  --hash=sha256:{SHA_A}
  # via -r x.in
-e git+https://example.org/a@v#egg=a[x]&subdirectory=s
b @ file:///x/b-1-py3-none-any.whl
https://example.org/c.zip#sha256={SHA_A}
-e ./d[x]
""",
    "table": """# packages in environment at /Users/a/envs/b:
# Name Version Build Channel
python 3.10.1 h1_0 conda-forge
sysroot_linux-64 2.34 h_0
b 2 pypi_0 pypi
""",
    "pip table": "Package Version Location\n--- ---\na 1.0\nb 2.0 /x\n",
    "export": "# platform: osx-64\npython=3.9=h1_0\nb=2=pypi_0\nlab/noarch::c=1!2=0\n",
    "explicit": f"""@EXPLICIT
https://example.org/c/linux-64/a-1-0.conda#{MD5}
file:///c/noarch/b-1%212-0.tar.bz2
# pip c @ https://example.org/c.zip#sha256={SHA_A}
""",
    "conda-lock": f"""version: 1
metadata: {{platforms: [linux-64], channels: [{{url: lab}}]}}
package:
- name: a
  manager: conda
  platform: linux-64
  dependencies: {{__glibc: ">=2.30", b: ""}}
  url: https://example.org/c/linux-64/a-1-0.conda
  hash: {{md5: {MD5}}}
  category: main
- {{name: b, version: "1", manager: pip, platform: linux-64, url: "{INDEX_FILES}/b-1.zip"}}
""",
    "pylock": f"""lock-version = "1.0"
created-by = "x"
requires-python = ">=3.9"
environments = ["sys_platform == 'linux' and python_full_version == '3.11.2'"]
[[packages]]
name = "a"
version = "1"
index = "https://example.org/s"
dependencies = [{{name = "b"}}]
wheels = [{{path = "w/a-1-cp311-cp311-manylinux_2_31_x86_64.whl", hashes = {{sha256 = "{SHA_A}"}}}}]
[[packages]]
name = "b"
marker = "'x' not in extras"
vcs = {{type = "git", path = "b", commit-id = "abc"}}
""",
    "commands": """$ conda create -n a -c lab python=3.9 "b>=1" --file other.txt && cd x
conda config --add channels c
python3.9 -m venv v; pip install -e . 'a[b]' -i https://example.org/s > log
export PATH="$CONDA_PREFIX/b${PATH:+:$PATH}" A='$b'
set B=%PATH%;c
$env:C = "1"
""",
}
SLIPS = st.sampled_from(
    [
        *" \t\n\"'\\/:;,=#@$%&*!?|<>()[]{}-.~`^+",
        *("", "::", "://", "${X}", "&a ", "*a", "- ", ": ", "null", "9" * 30, "²", "٣", "é"),
        *("\u2028", "\x85", "\x1b", '"\\0"', '"\\ud800"', "%00", "file://", "[::", "../", "-e "),
    ]
)


@st.composite
def mutated(draw, seed):
    """The seed with a few of its tokens replaced, moved or joined by a slip."""
    tokens = re.findall(r"\w+|\W", seed)
    places = st.integers(0, len(tokens) - 1)
    for _ in range(draw(st.integers(1, 3))):
        place = draw(places)
        new = draw(SLIPS | st.sampled_from(tokens) | st.text(max_size=3))
        tokens[place] = new + draw(st.sampled_from(["", tokens[place]]))
    return "".join(tokens)


def attempt(folder, data, loosen=False):
    (folder / "input").write_bytes(data)
    try:
        result = import_file(folder / "input", output=folder / "made.yaml", loosen=loosen)
    except InputError as error:
        assert "made.yaml" not in str(error), "the importer wrote a recipe that does not load"
        assert re.search(r"input|other\.txt", str(error))
        return None
    assert all(finding.isprintable() for finding in result.findings)
    result.text.encode()
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("properties")
    (folder / "other.txt").write_text("z>=1\n")
    return folder


@pytest.mark.quick
def test_the_seeds_reach_every_reader(folder):
    from envgen.importing.formats import READERS

    assert {attempt(folder, seed.encode()).format for seed in SEEDS.values()} == set(READERS)


@pytest.mark.parametrize("name", SEEDS)
@settings(max_examples=200)
@given(data=st.data(), loosen=st.booleans())
def test_damaged_files(folder, name, data, loosen):
    attempt(folder, data.draw(mutated(SEEDS[name])).encode(), loosen)


@pytest.mark.quick
@given(st.binary(max_size=60) | st.text(max_size=60).map(str.encode))
def test_noise(folder, data):
    attempt(folder, data)


@pytest.mark.quick
@given(st.text(max_size=20).filter(str.isprintable) | st.text("$`~%{}:;#\\\"' A", max_size=8))
def test_a_quoted_value_arrives_exactly(folder, value):
    quoted = "'" + value.replace("'", "'\\''") + "'"
    result = attempt(folder, f"export A={quoted}\n".encode())
    assert result.recipe.variants[VariantKey("linux-64")].env["A"].pieces == (value,)
