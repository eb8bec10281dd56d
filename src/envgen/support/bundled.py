"""The recipes and templates that ship with envgen."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package; a checkout has them at its top.
_ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
RECIPES = _ROOT / "recipes"
TEMPLATES = _ROOT / "templates"
