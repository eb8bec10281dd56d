import pytest

pytestmark = pytest.mark.quick


def test_a_typical_file_gives_a_short_recipe(imported):
    result = imported("""
        name: lab
        channels: [conda-forge]
        dependencies:
          - python=3.10
          - numpy>=1.20  # a remark
          - pip:
              - rich
        variables: {THREADS: 010, MODE: on, CTX: "0:0"}
    """)
    assert result.recipe.name == "lab"
    assert result.text == (
        "description: Imported from input\n"
        "platforms: [linux-64]\n"
        "python: '3.10'\n"
        "conda:\n  channels: [conda-forge]\n  packages:\n    - numpy>=1.20\n"
        "pip:\n  packages:\n    - rich\n"
        "env:\n  THREADS: '010'\n  MODE: 'on'\n  CTX: 0:0\n"
        "smoke:\n  - import: [numpy, rich]\n"
    )


def test_selectors_of_both_dialects_become_per_platform(imported):
    result = imported("""
        platforms: [linux-64, linux-aarch64, win-64, linux-32]
        dependencies:
          - zlib
          - gdb  # [linux and not aarch64]
          - sel(win): m2-base
          - lldb  # [osx]
          - mock  # [py<38]
          - pip:  # [unix]
              - uvloop
              - fast  # [x86_64]
    """)
    assert result.conda("linux-64") == ["zlib", "mock", "gdb"]
    assert result.conda("win-64") == ["zlib", "mock", "m2-base"]
    assert result.pip("linux-64") == ["uvloop", "fast"]
    assert result.pip("linux-aarch64") == ["uvloop"]
    assert result.pip("win-64") == []
    for expected in ("input:1: linux-32", "input:6: lldb: left out", "input:7: [py<38]"):
        assert expected in result.report


def test_a_selector_adds_its_platform_where_none_are_declared(imported):
    result = imported("dependencies:\n- zlib\n- sel(osx): lldb\n")
    assert result.recipe.platforms == ("linux-64", "osx-arm64")
    assert result.conda("osx-arm64") == ["zlib", "lldb"]


def test_a_selected_spec_adds_to_a_shared_one_of_the_same_name(imported):
    result = imported("dependencies:\n- numpy>=1\n- numpy<2  # [win]\n")
    assert result.conda("win-64") == ["numpy >=1", "numpy <2"]
    assert result.conda("linux-64") == ["numpy >=1"]


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        ("[defaults, lab, conda-forge]", ("lab", "conda-forge")),
        ("[defaults]", ("conda-forge",)),
        ("[lab]", ("lab", "conda-forge")),
        ("[lab, nodefaults]", ("lab",)),
        ("[./built, nodefaults]", ("../built",)),
        ("[https://mirror.example.org/cloud/conda-forge/]", ("conda-forge",)),
        ("['https://example.org/t/$KEY/conda-forge', nodefaults]", ("https://example.org/t/${KEY}/conda-forge",)),
    ],
)  # fmt: skip
def test_channels(imported, listed, expected):
    result = imported(f"channels: {listed}\ndependencies: [conda-forge::zlib, lab::tool=1, six]")
    assert result.variant.conda.channels == expected
    assert result.conda() == ["conda-forge::zlib", "lab::tool 1.*", "six"]


def test_several_pip_blocks_with_options_and_includes(imported, tmp_path):
    (tmp_path / "more.txt").write_text("attrs\n")
    (tmp_path / "src").mkdir()
    result = imported("""
        dependencies:
          - pip:
              - --pre --extra-index-url https://example.org/nightly
              - -r file:more.txt
          - pip:
          - pip:
              - -e ./src[test]
              - "six ; sys_platform == 'win32'"
    """)
    assert result.pip() == ["attrs", "-e ../src[test]", 'six ; sys_platform == "win32"']
    pip = result.variant.pip
    assert (pip.pre, pip.extra_indexes) == (True, ("https://example.org/nightly",))
    assert pip.index_strategy == "best-match"


def test_variables(imported):
    result = imported("""
        dependencies:
        variables:
          DATA: $CONDA_PREFIX/share
          PRICE: 5$ ${prefix}
          EMPTY: ""
          PATH: /opt/bin:$PATH
          2BAD: x
          HF_TOKEN: hunter2hunter2
    """)
    assert {name: value.pieces for name, value in result.variant.env.items()} == {
        "DATA": ("", "/share"),
        "PRICE": ("5$ ${prefix}",),
        "EMPTY": ("",),
    }
    assert [value.pieces for value in result.variant.paths["PATH"]] == [("/opt/bin",)]
    assert "input:7: 2BAD" in result.report and "input:8: HF_TOKEN" in result.report
    assert "hunter2" not in result.text


def test_unknown_keys_are_reported_with_the_nearest_name(imported):
    result = imported("chanels: [lab]\nprefix: /opt/x\ndependencies: [zlib, __glibc>=2.34]")
    assert "input:1: chanels; did you mean 'channels'?" in result.report
    assert "input:2: prefix" in result.report
    assert (result.conda(), result.variant.system.glibc) == (["zlib"], "2.34")


def test_every_bad_line_is_named_at_once(refusal):
    message = refusal("""
        dependencies:
          - numpy >=1 <2
          - scipy: 1.2
          - pip
            - rich
          - pip:
              - six=1.16
    """)
    assert "4 problems" in message
    for expected in (":2: 'numpy >=1 <2'", ":3: 'scipy:'", ":4: 'pip - rich'", ":7: 'six=1.16'"):
        assert expected in message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dependencies:\n\t- zlib\n", "input:2: indented with a tab"),
        ("dependencies: [a]\ndependencies: [b]\n", "input:2: duplicate key 'dependencies'"),
    ],
)
def test_yaml_slips_are_named(refusal, text, cause):
    assert cause in refusal(text)
