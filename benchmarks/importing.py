"""Times the import of 500 and of 5,000 lines in each format: python benchmarks/importing.py

Start-up is left out, as it would hide how the work grows. Exits 1 if any grows much faster than its input.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from envgen.importing.convert import import_file
from envgen.runtime.model.key import VariantKey

SIZES = (500, 5000)
ROUNDS = 5
WORST_RATIO = 15
SHA256 = "a1" * 32
CHANNEL = "https://example.org/lab/linux-64"

# Each format's heading, and the lines of its nth package.
FORMATS: dict[str, tuple[str, Callable[[int], str]]] = {
    "environment.yml": ("dependencies:\n", lambda n: f"  - p{n}=1.{n}=h{n}_0  # [linux]\n"),
    "requirements.txt": ("", lambda n: f"p{n}==1.{n} \\\n  --hash=sha256:{SHA256}\n"),
    "conda list": ("# Name Version Build Channel\n", lambda n: f"p{n}  1.{n}  h{n}_0  lab\n"),
    "conda list --export": ("", lambda n: f"p{n}=1.{n}=h{n}_0\n"),
    "explicit": ("@EXPLICIT\n", lambda n: f"{CHANNEL}/p{n}-1.{n}-h_0.conda#{SHA256}\n"),
    "conda-lock.yml": (
        "metadata: {platforms: [linux-64]}\npackage:\n",
        lambda n: (
            f"- name: p{n}\n  manager: conda\n  platform: linux-64\n"
            f"  url: {CHANNEL}/p{n}-1.{n}-h_0.conda\n  hash: {{sha256: {SHA256}}}\n"
        ),
    ),
    "pylock.toml": (
        'lock-version = "1.0"\ncreated-by = "benchmark"\n',
        lambda n: (
            f'[[packages]]\nname = "p{n}"\n[packages.archive]\n'
            f'url = "https://example.org/p{n}.zip"\nhashes = {{sha256 = "{SHA256}"}}\n'
        ),
    ),
    "commands": ("", lambda n: f"pip install 'p{n}>=1.{n}'\n"),
}


def seconds(file: Path, packages: int) -> float:
    """The least CPU time of several rounds."""
    times = []
    for _ in range(ROUNDS):
        started = time.process_time()
        variant = import_file(file).recipe.variants[VariantKey("linux-64")]
        times.append(time.process_time() - started)
        if len(variant.conda.packages) + len(variant.pip.packages) < packages:
            raise SystemExit(f"{file}: packages were lost")
    return min(times)


def main() -> int:
    print(
        f"| Format | {SIZES[0]:,} lines | {SIZES[1]:,} lines | Ratio |\n| --- | --- | --- | --- |"
    )
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "input"
        for name, (heading, package) in FORMATS.items():
            times = []
            for size in SIZES:
                count = size // package(0).count("\n")
                file.write_text(heading + "".join(map(package, range(count))))
                times.append(seconds(file, count))
            ratios.append(times[1] / times[0])
            print(
                f"| {name} | {times[0] * 1000:.0f} ms | {times[1] * 1000:.0f} ms | {ratios[-1]:.1f} |"
            )
    return int(max(ratios) > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
