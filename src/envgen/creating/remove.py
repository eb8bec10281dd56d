"""Removes an environment that envgen made."""

from envgen.runtime.files import remove_path
from envgen.runtime.folder_locks import exclusive
from envgen.runtime.prefix import Prefix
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
