"""Brings an environment up to date with the lock, and validates it: install.py PREFIX."""

import importlib
import os
import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = True
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path.insert(0, os.path.join(here, "envgen_runtime.zip"))
    try:
        commands = importlib.import_module("envgen_runtime.commands")
    except Exception as error:
        sys.exit(
            f"error: cannot load {sys.path[0]}: {error}\nhint: render or unpack the folder again"
        )
    sys.exit(commands.install(here))
