"""make_wheel.py LIBRARY FOLDER"""

import os
import sys
import zipfile
from pathlib import Path

library, folder = map(Path, sys.argv[1:])
assert os.environ["TARGET"] == "RISCV64_GENERIC"
version = os.environ["PADDLE_VERSION"]
info = f"paddlepaddle-{version}.dist-info"
files = {
    "paddle/__init__.py": Path(__file__).with_name("stand_in.py").read_bytes(),
    "paddle/base/libpaddle.so": library.read_bytes(),
    f"{info}/METADATA": f"Metadata-Version: 2.1\nName: paddlepaddle\nVersion: {version}\n"
    "Requires-Dist: numpy (>=1.13)\nRequires-Dist: opt-einsum (==3.3.0)\n",
    f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
}
files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
folder.mkdir(parents=True, exist_ok=True)
with zipfile.ZipFile(folder / f"paddlepaddle-{version}-py3-none-any.whl", "w") as wheel:
    for name, content in files.items():
        wheel.writestr(name, content)
