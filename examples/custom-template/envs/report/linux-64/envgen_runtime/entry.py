"""`python entry.py MODULE ARGUMENT` calls that module's `main`, leaving no trace on `sys.path`."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys

PACKAGE = "envgen_runtime"


class _NoBytecodeLoader(importlib.machinery.SourceFileLoader):
    """Keeps __pycache__ out of the rendered folder. The packages under test still get theirs."""

    def set_data(self, *_: object, **__: object) -> None:
        pass


def _load_package(here: str) -> None:
    # Modules here, such as `secrets`, would hide those of the standard library.
    sys.path[:] = [path for path in sys.path if os.path.realpath(path) != os.path.realpath(here)]
    for folder in (here, os.path.join(here, "kernels")):
        finder = importlib.machinery.FileFinder(folder, (_NoBytecodeLoader, [".py"]))
        sys.path_importer_cache[folder] = finder
    spec = importlib.machinery.ModuleSpec(PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [here]
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)


if __name__ == "__main__":
    _load_package(os.path.dirname(os.path.abspath(__file__)))
    sys.exit(importlib.import_module(f"{PACKAGE}.{sys.argv[1]}").main(sys.argv[2]))
