"""Reads a TOML file as editors really save it."""

import codecs
import tomllib
from pathlib import Path
from typing import Any

from fsworkbench.errors import InputError
from fsworkbench.plan.fields import Table
from fsworkbench.plan.units import MIB

MAX_BYTES = MIB


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path} is over the limit of 1 MiB. Is it the right file?")
    try:
        return _decode(raw).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text. Save it as UTF-8.") from None


def read_toml(path: Path) -> Table:
    text = read_text(path)
    try:
        return dict(lower_keys(tomllib.loads(text)))
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError as error:
        raise InputError(f'{path} is not valid TOML: {error}. Text needs quotes, as in size = "64M".') from None


def _decode(raw: bytes) -> str:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return raw.decode("utf-16")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252")


def lower_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [lower_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    table: Table = {}
    for key, item in value.items():
        if key.lower() in table:
            raise InputError(f"the key '{key.lower()}' is given twice. Remove one.")
        table[key.lower()] = lower_keys(item)
    return table
