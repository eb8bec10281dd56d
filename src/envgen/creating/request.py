"""What a `create` was asked for."""

from typing import NamedTuple

from envgen.workspace import Workspace


class Request(NamedTuple):
    platform: str | None = None
    locked: bool = False
    validate: bool = True
    force: bool = False
    offline: bool = False
    python: str | None = None
    launcher: str | None = None
    all_devices: bool = False

    def identity(self, workspace: Workspace) -> list[str | None]:
        """The part that decides what ends up in the prefix."""
        return [
            workspace.target,
            str(workspace.folder),
            str(workspace.prefix.path),
            self.platform,
            self.python,
        ]
