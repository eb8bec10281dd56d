import pytest
from harness.importing import MD5, SHA_A
from rattler import Channel

pytestmark = pytest.mark.quick

TABLE = """
    (lab) C:\\Users\\me> conda list
    # packages in environment at C:\\Users\\me\\envs\\lab:
    #
    # Name                    Version                   Build  Channel
    python                    3.10.9          h4de0772_0_cpython    conda-forge
    numpy                     1.24.1          py310hd02465a_0    conda-forge
    tool                      2.0                      py_0    lab
    rich                      13.0.0                   pypi_0    pypi
    mine                      0.1                       dev_0    <develop>
    zlib                      1.2.13               h8cc25b3_0
    (lab) C:\\Users\\me>
"""


def test_a_pasted_table(imported):
    result = imported(TABLE)
    assert (result.recipe.name, result.recipe.platforms) == ("lab", ("win-64",))
    assert result.conda() == [
        "python ==3.10.9 h4de0772_0_cpython",
        "numpy ==1.24.1 py310hd02465a_0",
        "lab::tool ==2.0 py_0",
        "zlib ==1.2.13 h8cc25b3_0",
    ]
    assert result.pip() == ["rich==13.0.0"]
    assert "input:9: mine: left out" in result.report
    assert "input:10: `defaults`" in result.report


@pytest.mark.parametrize(
    "heading",
    [
        "",
        'List of packages in environment: "/opt/e"\n\n  Name  Version  Build  Channel\n──────────\n',
    ],
)
def test_rows_with_no_heading_or_with_micromambas(imported, heading):
    result = imported(f"{heading}  six  1.16.0  pyh_0  conda-forge\n  rich\t13.0\tpypi_0\tpypi\n")
    assert (result.conda(), result.pip()) == (["six ==1.16.0 pyh_0"], ["rich==13.0"])


def test_an_export(imported):
    result = imported("# platform: osx-64\nx264=1!157.2=h1_0\nrich=13.0.0=pypi_0\nmine=1=dev_0\n")
    assert result.recipe.platforms == ("osx-64",)
    assert (result.conda(), result.pip()) == (["x264 ==1!157.2 h1_0"], ["rich==13.0.0"])
    assert "input:4: mine" in result.report


def test_a_pip_table(imported, tmp_path):
    result = imported(
        f"Package Version Editable project location\n------ --\nsix 1.16\napp 0.1 {tmp_path}"
    )
    assert (result.variant.kind, result.pip()) == ("venv", ["six==1.16", "-e .."])


def test_an_explicit_file_keeps_each_exact_file(imported):
    forge = Channel("conda-forge").base_url
    result = imported(f"""
        @EXPLICIT
        {forge}linux-aarch64/a-b-1.0-h1_0.conda#{MD5}
        {forge}noarch/c-1%212.0-py_0.tar.bz2#sha256:{SHA_A}
        https://example.org/lab/linux-aarch64/d-3-0.tar.bz2
        built/noarch/e-1-0.conda#{SHA_A}
        ./f-1-0.conda
        # pip six @ https://example.org/six-1.0-py3-none-any.whl#sha256={SHA_A}
    """)
    assert result.recipe.platforms == ("linux-aarch64",)
    assert result.variant.conda.channels == ("conda-forge", "https://example.org/lab", "../built")
    assert result.conda() == [
        f'a-b ==1.0 h1_0[md5="{MD5}"]',
        f'c ==1!2.0 py_0[sha256="{SHA_A}"]',
        'https://example.org/lab::d ==3 0[fn="d-3-0.tar.bz2"]',
        f'../built::e ==1 0[sha256="{SHA_A}"]',
    ]
    assert result.pip() == [
        f"six @ https://example.org/six-1.0-py3-none-any.whl --hash=sha256:{SHA_A}"
    ]
    assert result.report.startswith("input:6: f-1-0.conda: left out")


def test_a_cut_off_hash_is_refused(refusal):
    message = refusal("@EXPLICIT\nhttps://example.org/c/noarch/a-1-0.conda#abc1\n")
    assert "input:2: the hash of a-1-0.conda" in message
