"""`python THIS_FOLDER MODULE ARGUMENT` calls that module's `main`, leaving no trace on `sys.path`.

The folder may lie in envgen's own package, or inside envgen_runtime.zip.
"""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
import traceback

PACKAGE = "envgen_runtime"


def _load_package(here: str) -> None:
    # The names here, such as `model`, would hide those of the packages under test.
    sys.path[:] = [path for path in sys.path if os.path.realpath(path) != os.path.realpath(here)]
    spec = importlib.machinery.ModuleSpec(PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [here]
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)


if __name__ == "__main__":
    sys.excepthook = traceback.print_exception  # Python's own reads no source lines from a zip
    _load_package(os.path.dirname(os.path.abspath(__file__)))
    sys.exit(importlib.import_module(f"{PACKAGE}.{sys.argv[1]}").main(sys.argv[2]))
