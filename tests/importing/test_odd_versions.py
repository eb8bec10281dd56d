"""A version that is not PEP 440 is imported, or refused with a reason."""

import pytest

pytestmark = pytest.mark.quick


def test_conda_versions_with_letters(imported):
    result = imported("dependencies: [openssl=1.1.1w, jpeg=9e, sysroot_linux-64=2.34x]")
    assert result.conda()[:2] == ["openssl 1.1.1w.*", "jpeg 9e.*"]
    assert result.variant.system.glibc == "2.34"


@pytest.mark.parametrize(
    ("version", "is_noted"), [("3.6.1x", True), ("3.9.1x", False), ("3.x", False)]
)
def test_a_python_with_letters_is_judged_by_its_numbers(imported, version, is_noted):
    result = imported(f"dependencies: [python={version}]")
    assert ("need Python 3.7 or newer" in result.report) == is_noted


def test_a_pip_pin_that_is_no_version_is_kept(imported):
    assert imported("numpy===banana\n").pip() == ["numpy===banana"]


def test_a_release_candidate_counts_as_its_release(imported):
    assert imported("numpy==1.23.2rc1\n").variant.python == "3.11"


def test_a_toolkit_whose_pin_is_no_version_sets_no_cuda(imported):
    assert imported("nvidia-cuda-runtime===banana\n").variant.system.cuda is None


def test_a_pylock_with_a_bad_version_is_refused(refusal):
    said = refusal("""
        lock-version = "1.0"
        created-by = "hand"
        [[packages]]
        name = "lib"
        version = "one..two"
    """)
    assert "is not a valid pylock.toml" in said and "one..two" in said
