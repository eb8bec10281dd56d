"""Finishes and validates an environment: PREFIX/bin/python post_create.py [--help]."""

import importlib
import os
import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = True  # this folder is made to be committed
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path.insert(0, here)
    sys.exit(importlib.import_module("envgen_runtime.commands").post_create(here))
