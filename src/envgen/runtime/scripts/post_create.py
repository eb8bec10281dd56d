"""Finishes and validates an environment: PREFIX/bin/python post_create.py [--help]."""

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
        if not (getattr(error, "name", None) or "envgen_runtime").startswith("envgen_runtime"):
            raise  # this Python lacks a part of itself
        print(f"error: {sys.path[0]} is missing or damaged: {error}", file=sys.stderr)
        print("hint: render or unpack the folder again", file=sys.stderr)
        sys.exit(2)
    sys.exit(commands.post_create(here))
