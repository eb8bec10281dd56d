"""The GPUs that the operating system lists, which takes no vendor's library."""

from __future__ import annotations

import os
from pathlib import Path

from ..model.host import Gpu, Vendor
from .processor import system_text

_SYS = Path("/sys")
_NVIDIA_ID, _DISPLAY_CLASS = "0x10de", "0x03"


def amd_gpus(root: Path = _SYS) -> tuple[Gpu, ...]:
    """Those that ROCm's kernel driver serves. It lists the processors too, with no SIMD units."""
    nodes = root.glob("class/kfd/kfd/topology/nodes/[0-9]*")
    found = []
    for node in sorted(nodes, key=lambda node: int(node.name)):
        lines = system_text(node / "properties").splitlines()
        properties = dict(line.partition(" ")[::2] for line in lines)
        if properties.get("simd_count", "0") != "0":
            target = _gfx_name(int(properties.get("gfx_target_version", 0)))
            card = root / f"class/drm/renderD{properties.get('drm_render_minor')}/device"
            found.append(Gpu(system_text(card / "product_name") or "AMD GPU", target))
    return tuple(found)


def _gfx_name(version: int) -> str | None:
    """90010 is gfx90a. Old kernels give no version."""
    return f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}" if version else None


def amd_facts() -> Vendor | None:
    found = amd_gpus()
    may_use = os.access("/dev/kfd", os.R_OK | os.W_OK)
    return Vendor(found, None if may_use else "this user cannot open /dev/kfd") if found else None


def apple_facts(processor: str) -> Vendor | None:
    """Each of Apple's own processors has one GPU."""
    return Vendor((Gpu(f"{processor} GPU", None),)) if processor.startswith("Apple M") else None


def nvidia_cards(root: Path = _SYS) -> tuple[str, ...]:
    """Their PCI addresses."""
    return tuple(
        device.name
        for device in sorted(root.glob("bus/pci/devices/*"))
        if system_text(device / "vendor") == _NVIDIA_ID
        and system_text(device / "class").startswith(_DISPLAY_CLASS)
    )
