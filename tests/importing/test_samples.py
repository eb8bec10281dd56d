"""The forms that public files use, so that none is tested only where test_corpus.py has its files."""

import pytest
from harness.importing import INDEX_FILES, MD5, SHA_A, SHA_B, import_path
from harness.native import statuses

COMMIT = "4e" * 20


@pytest.mark.quick
@pytest.mark.parametrize(
    ("typed", "meaning"),
    [
        ("tide <4.2", "tide <4.2"),
        ("tide > 4.2", "tide >4.2"),
        ("tide   >=    1.5.0,  < 2.0.0", "tide >=1.5.0,<2.0.0"),
        ("tide~=4.25", "tide ~=4.25"),
        ("tide_linux-64=14.*", "tide_linux-64 14.*"),
        ("tide==0.2.*,>=0.0.0a0", "tide 0.2.*,>=0.0.0a0"),
        ("tide[build=fast]", 'tide[build="fast"]'),
        ("_tide=1!20.1=h7b_0", "_tide ==1!20.1 h7b_0"),
        ("tide=3.0 # the oldest that works", "tide 3.0.*"),
        ("sel(linux): tide # not on a Mac", "tide"),
    ],
)
def test_a_conda_spec_of_an_environment_file(imported, typed, meaning):
    result = imported(f"---\ndependencies:\n- {typed}\n")
    assert (result.conda(), result.report) == ([meaning], "")


@pytest.mark.quick
@pytest.mark.parametrize("layout", ["{}", "dependencies:\n  - pip:\n      - {}"])
@pytest.mark.parametrize(
    ("typed", "meaning"),
    [
        ("tide==3.50.*  # any patch", "tide==3.50.*"),
        ("tide[Fast]~=0.11", "tide[fast]~=0.11"),
        ("tide >= 0.1.13, <2", "tide<2,>=0.1.13"),
        ("tide==2.7.1+rocm6.3", "tide==2.7.1+rocm6.3"),
        (f"tide === 3.9 --hash=sha256:{SHA_A}", f"tide===3.9 --hash=sha256:{SHA_A}"),
        ("tide==1; os_name!='nt' and sys_platform == 'linux'",
         'tide==1 ; os_name != "nt" and sys_platform == "linux"'),
        ("git+https://example.org/lab/tide", "git+https://example.org/lab/tide"),
        ("git+https://example.org/tide@v2.0b2", "git+https://example.org/tide@v2.0b2"),
        ("git+https://example.org/T.git@main#egg=tide", "tide @ git+https://example.org/T.git@main"),
        (f"tide@git+https://example.org/t.git@{COMMIT}", f"tide @ git+https://example.org/t.git@{COMMIT}"),
        ("tide @ git+https://git@example.org/t.git@dev", "tide @ git+https://git@example.org/t.git@dev"),
        ("tide @ https://example.org/tide-1-py3-none-any.whl",
         "tide @ https://example.org/tide-1-py3-none-any.whl"),
    ],
)  # fmt: skip
def test_a_pip_line_in_either_file(imported, layout, typed, meaning):
    assert imported(layout.format(typed)).pip() == [meaning]


@pytest.mark.quick
def test_one_package_under_two_markers_stays_two_lines(imported):
    result = imported("tide==1; python_version=='3.11'\ntide==2; python_version!='3.11'\n")
    assert result.pip() == [
        'tide==1 ; python_version == "3.11"',
        'tide==2 ; python_version != "3.11"',
    ]


@pytest.mark.quick
def test_a_folder_that_is_not_here_is_kept_with_a_note(imported):
    result = imported("six\n-e ./vendor/tide\n")
    assert result.pip() == ["six", "-e ../vendor/tide"]
    assert "input:2: -e ./vendor/tide: kept, but the path does not exist here" in result.report


@pytest.mark.quick
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tide==1 --hash=sha256:beef", "a hash is written --hash=sha256: and 64 hex digits"),
        ("-e git+{ADDRESS}#egg=tide", "'git+{ADDRESS}#egg=tide' is not a git URL"),
    ],
)
def test_what_pip_refuses_too(refusal, line, cause):
    assert f"input:3: {cause}" in refusal(f"dependencies:\n- pip:\n  - {line}\n")


@pytest.mark.quick
def test_several_index_options_on_one_line(imported):
    pip = imported("""
        dependencies:
          - pip:
              - --pre --index-url https://example.org/nightly --extra-index-url https://example.org/more
              - --find-links https://example.org/wheels/tide-1.2+cu117.html
              - tide
    """).variant.pip
    assert (pip.pre, pip.index) == (True, "https://example.org/nightly")
    assert pip.extra_indexes == ("https://example.org/more",)
    assert pip.find_links == ("https://example.org/wheels/tide-1.2+cu117.html",)


@pytest.mark.quick
def test_selectors_that_name_a_machine(imported):
    result = imported("""
        platforms: [linux-64, linux-aarch64, osx-64, osx-arm64]
        dependencies:
          - apple  # [arm64]
          - penguin>=6  # [linux64]
    """)
    assert {platform: result.conda(platform) for platform in result.recipe.platforms} == {
        "linux-64": ["penguin >=6"],
        "linux-aarch64": [],
        "osx-64": [],
        "osx-arm64": ["apple"],
    }


@pytest.mark.quick
@pytest.mark.parametrize(
    ("text", "exact"),
    [
        (
            "# platform: linux-64\nlibtide=1.2=h1_0\npython=3.9.7=h2_1\nwave=2.0=py39_0\n",
            ["libtide ==1.2 h1_0", "python ==3.9.7 h2_1", "wave ==2.0 py39_0"],
        ),
        (
            "# Name Version Build Channel\n"
            "libtide 1.2 h1_0\npython 3.9.7 h2_1\nwave 2.0 py39_0 conda-forge\n",
            ["libtide ==1.2 h1_0", "python ==3.9.7 h2_1", "wave ==2.0 py39_0"],
        ),
        (
            "# platform: linux-64\n@EXPLICIT\n"
            f"https://example.org/lab/linux-64/libtide-1.2-h1_0.tar.bz2#{MD5}\n"
            "https://example.org/lab/linux-64/python-3.9.7-h2_1.conda\n"
            f"https://example.org/lab/noarch/wave-2.0-py39_0.conda#{SHA_A}\n",
            [
                f'libtide ==1.2 h1_0[md5="{MD5}"]',
                'python ==3.9.7 h2_1[fn="python-3.9.7-h2_1.conda"]',
                f'wave ==2.0 py39_0[sha256="{SHA_A}"]',
            ],
        ),
    ],
    ids=["export", "table", "explicit"],
)
def test_a_listing_that_powershell_saved_exactly_and_loosened(tmp_path, text, exact):
    file = tmp_path / "input"
    file.write_text(text, "utf-16", newline="\r\n")
    assert import_path(file, tmp_path).conda() == exact
    loose = import_path(file, tmp_path, loosen=True)
    assert loose.conda() == ["python 3.9.*", "wave 2.0.*"]
    assert "libtide: left out as indirect" in loose.report


CONDA_LOCK = f"""
    # A heading, as the tools write one.
    version: 1
    metadata:
      content_hash: {{linux-64: {SHA_B}}}
      channels:
      - url: conda-forge
        used_env_vars: []
      platforms: [linux-64]
      sources: [environment.yml]
    package:
    - name: python
      version: "3.12.4"
      manager: conda
      platform: linux-64
      dependencies: {{__glibc: ">=2.17,<3.0.a0", tzdata: ''}}
      url: https://example.org/conda-forge/linux-64/python-3.12.4-h1_0_cpython.conda
      hash: {{md5: {MD5}, sha256: {SHA_A}}}
      category: main
      optional: false
    - name: tzdata
      version: 2024a
      manager: conda
      platform: linux-64
      dependencies: {{}}
      url: https://example.org/conda-forge/noarch/tzdata-2024a-h2_0.tar.bz2
      hash: {{md5: {MD5}}}
    - name: python-dateutil
      version: 2.9.0.post0
      manager: pip
      platform: linux-64
      dependencies: {{Six: '>=1.5'}}
      url: {INDEX_FILES}/python_dateutil-2.9.0.post0-py2.py3-none-any.whl
      hash: {{sha256: {SHA_A}}}
    - name: six
      version: 1.16.0
      manager: pip
      platform: linux-64
      dependencies: {{}}
      url: {INDEX_FILES}/six-1.16.0-py2.py3-none-any.whl
      hash: {{sha256: {SHA_B}}}
"""
FROM_A_URL = f"""\
    - name: tide
      version: '1.0'
      manager: pip
      platform: linux-64
      url: {INDEX_FILES}/tide-1.0-py3-none-any.whl
      hash: {{sha256: {SHA_B}}}
      source: {{type: url, url: '{INDEX_FILES}/tide-1.0-py3-none-any.whl'}}
"""


@pytest.mark.quick
def test_a_whole_conda_lock_exactly_and_loosened(imported):
    exact, loose = (imported(CONDA_LOCK + FROM_A_URL, loosen=flag) for flag in (False, True))
    by_url = f"tide @ {INDEX_FILES}/tide-1.0-py3-none-any.whl --hash=sha256:{SHA_B}"
    assert exact.variant.conda.channels == ("conda-forge",)
    assert exact.variant.system.glibc == "2.28"
    assert exact.conda() == [
        f'python ==3.12.4 h1_0_cpython[sha256="{SHA_A}"]',
        f'tzdata ==2024a h2_0[md5="{MD5}"]',
    ]
    assert exact.pip() == [
        f"python-dateutil==2.9.0.post0 --hash=sha256:{SHA_A}",
        f"six==1.16.0 --hash=sha256:{SHA_B}",
        by_url,
    ]
    assert loose.conda() == ["python 3.12.*"]
    assert loose.pip() == ["python-dateutil==2.9.0.post0", by_url]


@pytest.mark.quick
def test_an_environment_file_goes_on_to_a_lock(local, server):
    server.channel.add_stand_in_python()
    for version in ("1.0", "1.5", "2.0"):
        server.channel.add("tide", version)
        server.index.add("wave", version)
    server.channel.add("shore", "1.0", build="fast")
    server.channel.add("shore", "1.0", build="slow", build_number=1)
    text = """
        channels: [channel, nodefaults]
        dependencies:
          - python <3.12
          - tide  >= 1, < 2
          - shore[build=fast]
          - sel(win): absent
          - pip:
              - wave==1.0.*
        platforms: [linux-64]
    """
    local.envgen("import", local.write("demo.yml", text))
    local.envgen("lock", "demo")
    assert local.versions("conda") == {
        "python": "3.11.9",
        "pip": "25.0",
        "tide": "1.5",
        "shore": "1.0",
    }
    assert local.locked()["conda"]["shore"]["build"] == "fast"
    assert local.versions("pip") == {"wave": "1.0"}


@pytest.mark.parametrize(
    ("text", "options", "check"),
    [
        ("dependencies: [python=3.12, idna, pip: [six]]", [], "import idna, six"),
        (CONDA_LOCK, ["--loosen"], "import ctypes, sqlite3, ssl, zlib"),
    ],
    ids=["environment", "conda-lock"],
)
def test_a_file_goes_on_to_a_proven_environment(project, text, options, check):
    project.envgen("import", project.write("demo.yml", text), *options)
    project.envgen("create", "demo", "--no-validate")
    assert statuses(project.report())[check] == "passed"
    project.python("import six")
