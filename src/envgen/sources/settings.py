"""The user's mirror, proxy and certificate settings, from conda's, pip's and uv's own places."""

import configparser
import os
import sys
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from envgen.runtime.base import urls
from envgen.runtime.base.errors import InputError
from envgen.runtime.base.files import cache_dir, digest_of, write_atomic
from envgen.support import yamltree
from envgen.support.text import read_text, shown


@dataclass(frozen=True)
class Settings:
    channel_alias: str | None
    channel_urls: Mapping[str, str]  # by channel name
    default_index: str | None
    has_extra_indexes: bool
    network_env: Mapping[str, str]  # proxies and the CA bundle, as rattler, uv and git read them


def _config_dirs() -> list[Path]:
    """Least important first."""
    if sys.platform == "win32":
        names = [os.environ.get("PROGRAMDATA"), os.environ.get("APPDATA")]
    else:
        names = [*reversed(os.environ.get("XDG_CONFIG_DIRS", "/etc/xdg").split(":"))]
        names.append(os.environ.get("XDG_CONFIG_HOME") or str(Path.home() / ".config"))
    return [Path(name) for name in names if name]


def _named_by(*variables: str) -> list[Path]:
    return [Path(os.environ[name]) for name in variables if os.environ.get(name)]


def _conda_files() -> list[Path]:
    home = Path.home()
    folders = [
        Path("/etc/conda"),
        *(folder / "conda" for folder in _config_dirs()),
        home / ".conda",
    ]
    files = [folder / name for folder in folders for name in (".condarc", "condarc")]
    return [*files, home / ".condarc", home / ".mambarc", *_named_by("CONDARC", "MAMBARC")]


def _pip_files() -> list[Path]:
    if os.environ.get("PIP_CONFIG_FILE") == os.devnull:
        return []
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    *system, user = [folder / "pip" / name for folder in _config_dirs()]
    home = Path.home()
    legacy = [home / ".pip" / name, home / "Library/Application Support/pip" / name]
    return [*system, Path("/etc") / name, *legacy, user, *_named_by("PIP_CONFIG_FILE")]


def _uv_files() -> list[Path]:
    if chosen := _named_by("UV_CONFIG_FILE"):
        return chosen
    if os.environ.get("UV_NO_CONFIG"):
        return []
    shared = [folder / "uv" / "uv.toml" for folder in (Path("/etc"), *_config_dirs())]
    return [*shared, Path("pyproject.toml"), Path("uv.toml")]


def settings_files() -> list[Path]:
    """Every file that is read if it exists."""
    return [*_conda_files(), *_pip_files(), *_uv_files()]


def _conda_settings() -> dict[str, object]:
    merged: dict[str, object] = {}
    for path in filter(os.path.isfile, _conda_files()):
        document = yamltree.parse(read_text(path), path)
        for name, value in document.items() if isinstance(document, dict) else ():
            key = str(name)
            if isinstance(value, dict) and isinstance(earlier := merged.get(key), dict):
                merged[key] = {**earlier, **value}
            elif not yamltree.is_null(value):
                merged[key] = value
    for key in ("channel_alias", "ssl_verify"):
        for program in ("MAMBA", "CONDA"):
            merged[key] = os.environ.get(f"{program}_{key.upper()}") or merged.get(key)
    return merged


def _pip_settings() -> dict[str, str]:
    merged: dict[str, str] = {}
    for path in filter(os.path.isfile, _pip_files()):
        parser = configparser.RawConfigParser(strict=False, inline_comment_prefixes=("#",))
        try:
            parser.read_string(read_text(path))
        except configparser.Error:
            raise InputError(
                f"{shown(path)} is not a valid pip configuration file", "mend it"
            ) from None
        for section in filter(parser.has_section, ("global", "install")):
            merged |= {
                key.replace("_", "-"): value.strip("\"'") for key, value in parser.items(section)
            }
    for key in ("index-url", "extra-index-url", "cert", "proxy"):
        merged[key] = os.environ.get("PIP_" + key.upper().replace("-", "_")) or merged.get(key, "")
    return merged


def _uv_default_index() -> str | None:
    found = None
    for path in filter(os.path.isfile, _uv_files()):
        try:
            table = tomllib.loads(read_text(path))
            if path.name == "pyproject.toml":
                table = table.get("tool", {}).get("uv", {})
            default = next((i["url"] for i in table.get("index", []) if i.get("default")), None)
            found = (
                default or table.get("pip", {}).get("index-url") or table.get("index-url") or found
            )
        except (tomllib.TOMLDecodeError, AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f"{shown(path)}: cannot read uv's settings: {error}", "mend it"
            ) from None
    return found


def _texts(value: object) -> dict[str, str]:
    """A mapping's text values. Where a value is a list, its first item counts."""
    pairs = value.items() if isinstance(value, dict) else ()
    firsts = {str(key): item[0] if isinstance(item, list) and item else item for key, item in pairs}
    return {key: str(item) for key, item in firsts.items() if isinstance(item, str) and item}


def _ca_bundle(*configured: object) -> str | None:
    """One file with all configured CA certificates, since conda and pip may each name their own."""
    names = (*configured, os.environ.get("REQUESTS_CA_BUNDLE"), os.environ.get("SSL_CERT_FILE"))
    paths = [os.path.expanduser(name) for name in names if isinstance(name, str)]
    bundles = list(dict.fromkeys(os.path.realpath(path) for path in paths if os.path.isfile(path)))
    if not bundles:
        return None
    if not os.environ.get("SSL_CERT_FILE"):
        import ssl

        system = ssl.get_default_verify_paths().cafile
        bundles += [system] if system and os.path.realpath(system) not in bundles else []
    if len(bundles) == 1:
        return bundles[0]
    content = b"\n".join(Path(bundle).read_bytes() for bundle in bundles)
    joined = cache_dir() / "certificates" / f"{digest_of(content.hex())[:16]}.pem"
    if not joined.is_file():
        write_atomic(joined, content)
    return str(joined)


def load_settings() -> Settings:
    conda, pip = _conda_settings(), _pip_settings()
    proxies = dict.fromkeys(("http", "https"), pip["proxy"]) | _texts(conda.get("proxy_servers"))
    env = {
        f"{scheme.upper()}_PROXY": proxies[scheme]
        for scheme in ("http", "https")
        if proxies[scheme]
        and not {f"{scheme}_proxy", "all_proxy"} & set(map(str.lower, os.environ))
    }
    if bundle := _ca_bundle(conda["ssl_verify"], pip["cert"]):
        env["SSL_CERT_FILE"] = bundle
    custom = {
        name: f"{url.rstrip('/')}/{name}"
        for name, url in _texts(conda.get("custom_channels")).items()
    }
    channels = custom | _texts(conda.get("mirrored_channels"))
    variables = filter(
        None, map(os.environ.get, ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"))
    )
    index = next(variables, None) or _uv_default_index() or pip["index-url"]
    alias = conda["channel_alias"]
    return Settings(
        channel_alias=urls.braced(alias).rstrip("/") if isinstance(alias, str) else None,
        channel_urls={name: urls.braced(url).rstrip("/") for name, url in channels.items()},
        default_index=urls.braced(index).rstrip("/") or None,
        has_extra_indexes=bool(
            pip["extra-index-url"]
            or os.environ.get("UV_EXTRA_INDEX_URL")
            or os.environ.get("UV_INDEX")
        ),
        network_env=env,
    )
