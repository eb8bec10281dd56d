import pytest

pytestmark = pytest.mark.quick


def entries(values):
    return ["${prefix}".join(value.pieces) for value in values]


def test_a_readme_pasted_whole(imported, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "requirements.txt").write_text("attrs\n")
    result = imported("""
        Here's how to install it:
        ```bash
        $ conda create -y -n gpu python=3.9 && conda activate gpu
        (gpu) me@box:~$ mamba install -c lab cudatoolkit=11.2 \\
            "cudnn>=8,<9"  # for the GPU
        cd app
        python -m pip install -U 'rich[jupyter]' numpy>=1.20 -qr requirements.txt -e . > log
        sudo apt-get install libgl1
        ```
    """)
    assert (result.recipe.name, result.variant.kind) == ("gpu", "conda")
    assert result.conda() == ["python 3.9.*", "cudatoolkit 11.2.*", "cudnn >=8,<9"]
    assert result.variant.conda.channels == ("lab", "conda-forge")
    assert result.pip() == ["rich[jupyter]", "numpy>=1.20", "attrs", "-e ../app"]
    assert "Here's (line 1), apt-get (line 8)" in result.report


@pytest.mark.parametrize(
    "line",
    [
        "!pip install six",
        "%pip install six",
        "RUN pip3 install --no-cache-dir six",
        "uv pip install six",
        "PS C:\\work> .venv\\Scripts\\python.exe -m pip install six",
        "py -3.10 -m pip install six",
        "pip install ^\n  six",
        "pip install `\n  six",
        "pip\u00a0install six 2>&1",
    ],
)
def test_ways_to_type_pip_install(imported, line):
    result = imported(line)
    assert (result.format, result.variant.kind, result.pip()) == (
        "install commands",
        "venv",
        ["six"],
    )


def test_exports(imported):
    result = imported("""
        export LD_LIBRARY_PATH=$CONDA_PREFIX/lib:$LD_LIBRARY_PATH
        export LD_LIBRARY_PATH="/opt/a b${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}"
        export PATH=${PATH}:/late
        export CTX=0:0 PRICE='5$ each' QUOTE="say \\"hi\\""
        set FLAG=a b
        $env:OTHER = "1"
        conda env config vars set LAST=x
        export MINE=$HOME/data
    """)
    env, paths = result.variant.env, result.variant.paths
    assert dict(zip(env, entries(env.values()), strict=True)) == {
        "CTX": "0:0",
        "PRICE": "5$ each",
        "QUOTE": 'say "hi"',
        "FLAG": "a b",
        "OTHER": "1",
        "LAST": "x",
    }
    assert entries(paths["LD_LIBRARY_PATH"]) == ["/opt/a b", "${prefix}/lib"]
    assert entries(paths["PATH"]) == ["/late"]
    assert "input:3: PATH: these entries now go in front" in result.report
    assert "input:8: MINE: left out" in result.report


def test_a_later_command_wins(imported):
    result = imported("pip install six==1.15 rich==13\npip install six==1.16 rich\n")
    assert result.pip() == ["rich==13", "rich", "six==1.16"]
    assert "input:1: six: replaced by a later line" in result.report


def test_an_index_for_one_command_does_not_take_over_the_others(imported):
    one = "pip install torch --index-url https://example.org/whl/cu118\n"
    alone, mixed = imported(one).variant, imported(one + "pip install six\n").variant
    assert (alone.pip.index, alone.system.cuda) == ("https://example.org/whl/cu118", "11.8")
    assert (mixed.pip.index, mixed.pip.extra_indexes) == (None, ("https://example.org/whl/cu118",))


def test_nothing_is_run_or_expanded(imported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WANTED", "rich")
    result = imported("""
        pip install six $(touch ran) `touch ran` $WANTED; touch ran
        export A=$(touch ran)
    """)
    assert not (tmp_path / "ran").exists()
    assert (result.pip(), dict(result.variant.env)) == (["six"], {})
    for subject in ("$(touch ran) (line 1)", "$WANTED (line 1)", "input:1: touch", "input:2: A"):
        assert subject in result.report


def test_an_open_quote_in_an_install_command_is_refused(refusal):
    assert "input:1: a quote is not closed" in refusal("pip install 'six\n")
