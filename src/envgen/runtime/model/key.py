"""Tells apart the things that one recipe is solved, rendered and installed for."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class VariantKey:
    platform: str  # a conda subdir, such as linux-64

    @property
    def folder(self) -> str:
        """Where its files are in the output folder."""
        return self.platform

    def __str__(self) -> str:
        return self.platform
