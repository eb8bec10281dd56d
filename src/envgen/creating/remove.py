"""Removes an environment that envgen made."""

from envgen.runtime.base.files import remove_path
from envgen.runtime.base.folder_locks import exclusive
from envgen.runtime.model.prefix import Prefix
from envgen.support import ui


def remove(prefix: Prefix) -> bool:
    """Whether there was one. If the prefix is a link, the folder behind it is left, empty."""
    with exclusive(prefix.path, ui.say):
        prefix.require_ours()
        if not prefix.path.exists():
            return False
        if prefix.owner_file.exists():
            prefix.empty()
        remove_path(prefix.meta)
        remove_path(prefix.path)
        return True
