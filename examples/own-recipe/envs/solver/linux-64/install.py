"""Installs the pip side and the builds, then does what post_create.py does: install.py PREFIX."""

import importlib
import os
import sys

if __name__ == "__main__":
    sys.dont_write_bytecode = True  # this folder is made to be committed
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path.insert(0, here)
    sys.exit(importlib.import_module("envgen_runtime.commands").install(here))
