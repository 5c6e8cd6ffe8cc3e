"""Recognises the formats of picture that pkb opens.

Pillow knows others, such as EPS, which it would hand to Ghostscript.
"""

import re
from typing import NamedTuple


class Codec(NamedTuple):
    name: str
    """The subtype of its media type, such as `png`."""
    signature: bytes
    """A regular expression for the start of the file."""
    opener: str
    """The class that opens such a file, as `module:name`."""


_CODECS = (
    Codec("jpeg", rb"\xff\xd8\xff", "PIL.JpegImagePlugin:JpegImageFile"),
    Codec("png", rb"\x89PNG\r\n\x1a\n", "PIL.PngImagePlugin:PngImageFile"),
    Codec("webp", rb"RIFF....WEBP", "PIL.WebPImagePlugin:WebPImageFile"),
    Codec("tiff", rb"II[*+]\0|MM\0[*+]", "PIL.TiffImagePlugin:TiffImageFile"),
    Codec("gif", rb"GIF8[79]a", "PIL.GifImagePlugin:GifImageFile"),
    Codec("bmp", rb"BM.{13}\0\0\0", "PIL.BmpImagePlugin:BmpImageFile"),
    Codec("avif", rb"\0...ftyp(....){0,6}avi[fs]", "PIL.AvifImagePlugin:AvifImageFile"),
    Codec("heic", rb"\0...ftyp(hei[cxms]|hev[cxms]|mif1|msf1)", "pi_heif:HeifImageFile"),
)


def codec_of(head: bytes) -> Codec | None:
    return next((codec for codec in _CODECS if re.match(codec.signature, head, re.DOTALL)), None)
