import base64
import datetime
import io

import pytest
from PIL import Image

from pkb.errors import InvalidInput
from pkb.formats.format import RawFile
from pkb.formats.pictures import picture
from pkb.formats.pictures.viewing import encode_page

pytest.importorskip("pi_heif")

# Written by pillow-heif: 128 by 64 pixels, white with a black left quarter, to be turned right.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAAADRpbG9jAAAA"
    "AERAAAIAAQAAAAABxQABAAAAAAAAABoAAgAAAAAB3wABAAAAAAAAAEQAAAA4aWluZgAAAAAAAgAAABVpbmZlAgAAAAABAABodmMxAAAAABVpbmZl"
    "AgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA4GlwcnAAAADAaXBjbwAAAHhodmNDAQNwAAAAkAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH/"
    "/wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAAAwAeoBAgQWW6kkprm4CGgwIAAAMAMgAAAwACEGIAAQAHRAHBcrAiQAAAABNj"
    "b2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAACAAAAAQAAAABBwaXhpAAAAAAMICAgAAAAJaXJvdAMAAAAYaXBtYQAAAAAAAAABAAEFgQIDBIUA"
    "AAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAGZtZGF0AAAAFigBrxmA9wHgT//0clvLP5mM37vLIPcAAAAGRXhpZgAATU0AKgAAAAgAAgESAAMA"
    "AAABAAYAAAEyAAIAAAAUAAAAJgAAAAAyMDE5OjA1OjA0IDEyOjMwOjAwAA=="
)


def test_a_heic_photo_is_decoded_upright():
    shown = Image.open(io.BytesIO(encode_page(HEIC, 1).data)).convert("L")
    assert shown.size == (64, 128)
    assert shown.getpixel((32, 16)) < 20 and shown.getpixel((32, 100)) > 235


def test_a_heic_photo_has_the_date_that_it_was_taken():
    assert picture.read(RawFile("a.heic", HEIC)).date == datetime.date(2019, 5, 4)


def test_a_heic_photo_that_is_cut_off_is_refused():
    with pytest.raises(InvalidInput, match="damaged or cut off"):
        picture.read(RawFile("a.heic", HEIC[: len(HEIC) // 2]))
