"""The names of compression codecs. Which of them a filesystem has is that filesystem's business."""

import re
from typing import Annotated

from pydantic import BeforeValidator

from fsworkbench.errors import InputError, suggest
from fsworkbench.plan.units import folded

REFERENCE = "none"
_PROGRAM = "program:"
_LEVELS = {REFERENCE: range(0), "lzo": range(0), "lz4": range(0), "zle": range(0)}
_LEVELS |= {"zlib": range(1, 10), "gzip": range(1, 10), "zstd": range(1, 20)}
PROGRAMS = {"bzip2": range(1, 10), "gzip": range(1, 10), "xz": range(10), "zstd": range(1, 20), "lz4": range(1, 13)}
_ONE_THREAD = {"xz": ("-T1",), "zstd": ("--single-thread",)}


def parse_codec(value: object) -> str:
    """`zstd-3`, as ZFS has it, and `zstd 3` are zstd:3."""
    codec = re.sub(r"(?<=\w{3})(?: ?- ?| )(?=\d+$)", ":", " ".join(folded(value).split()))
    codec = REFERENCE if codec in ("off", "no", "false") else codec.replace(" ", "")
    known, what = (PROGRAMS, "program that we know") if is_program(codec) else (_LEVELS, "codec")
    name, colon, level = codec.removeprefix(_PROGRAM).partition(":")
    if name not in known:
        cure = f"For the program, write {_PROGRAM}{codec}." if name in PROGRAMS else suggest(name, known)
        raise InputError(f"'{value}' is not a {what}. {cure}")
    if colon and level not in map(str, levels := known[name]):
        raise InputError(
            f"{name} has levels {levels[0]} to {levels[-1]}, not '{level}'." if levels else f"{name} has no levels."
        )
    return codec


def is_program(codec: str) -> bool:
    return codec.startswith(_PROGRAM)


def program_argv(codec: str) -> tuple[str, ...]:
    """From its input to its output. Empty for a filesystem's own codec."""
    name, _, level = codec.removeprefix(_PROGRAM).partition(":")
    return (name, "-c", *[f"-{level}"] * bool(level), *_ONE_THREAD.get(name, ())) if is_program(codec) else ()


Codec = Annotated[str, BeforeValidator(parse_codec)]
