"""Removes an environment that envgen made."""

from envgen.runtime.base.files import remove_path
from envgen.runtime.base.folder_locks import exclusive
from envgen.runtime.model.prefix import Prefix
from envgen.runtime.model.state import INSTALLING, State
from envgen.support import ui


def remove(prefix: Prefix) -> bool:
    """Whether there was one. If the prefix is a link, the folder behind it is left, empty."""
    with exclusive(prefix.path, ui.say):
        prefix.require_ours()
        if not prefix.path.exists():
            return False
        if prefix.owner_file.exists():
            # The claim goes last, so that a removal which was cut short can be repeated.
            prefix.save(State(stage=INSTALLING))
            for entry in prefix.path.iterdir():
                if entry != prefix.meta:
                    remove_path(entry)
        remove_path(prefix.meta)
        remove_path(prefix.path)
        return True
