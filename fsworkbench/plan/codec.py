"""The names of compression codecs. Which of them a filesystem has is that filesystem's business."""

from typing import Annotated

from pydantic import BeforeValidator

from fsworkbench.errors import InputError, suggest

REFERENCE = "none"
_TOP_LEVEL = {REFERENCE: 0, "lzo": 0, "zlib": 9, "zstd": 19, "lz4": 0, "gzip": 9, "zle": 0}


def parse_codec(value: object) -> str:
    codec = str(value).lower().replace(" ", "")
    name, colon, level = codec.partition(":")
    if name not in _TOP_LEVEL:
        raise InputError(f"'{value}' is not a codec. {suggest(name, _TOP_LEVEL)}")
    top = _TOP_LEVEL[name]
    if colon and level not in map(str, range(1, top + 1)):
        raise InputError(f"{name} has levels 1 to {top}, not '{level}'." if top else f"{name} has no levels.")
    return codec


Codec = Annotated[str, BeforeValidator(parse_codec)]
