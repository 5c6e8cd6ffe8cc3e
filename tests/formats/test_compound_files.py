import struct

import pytest
from office_samples import doc
from outlook_samples import make_msg

from pkb.errors import InvalidInput
from pkb.formats.documents import office
from pkb.formats.format import RawFile
from pkb.formats.mail import msg
from pkb.formats.mail.outlook.mapi import Tag

HUGE = 0xFFFF_0000
# In both samples, the table of sectors is the first sector, and the directory follows it.
TABLE, ROOT, FIRST_ENTRY = 512, 1024, 1152
START, SIZE = 116, 120
FORMATS = pytest.mark.parametrize(
    ("format", "whole"), [(office, doc([("Hello\r", b"")])), (msg, make_msg({Tag.BODY: "Hello"}))], ids=["doc", "msg"]
)


def changed(data, numbers):
    data = bytearray(data)
    for at, number in numbers.items():
        struct.pack_into("<I", data, at, number)
    return bytes(data)


def with_loop(data):
    """It gets one more sector, which every kind of chain leads back to. Gives its number too."""
    last = len(data) // 512 - 1
    return changed(data, {TABLE + 4 * last: last}) + struct.pack("<128I", *[0] * 127, last), last


@FORMATS
def test_a_loop_that_nothing_leads_to_does_no_harm(format, whole):
    assert format.read(RawFile("a", with_loop(whole)[0])).text == "Hello"


@FORMATS
@pytest.mark.parametrize(
    "claims",
    [
        lambda loop: {44: 109 + 127 * 2**24, 68: loop, 72: 2**24},
        lambda loop: {60: loop, 64: HUGE},
        lambda loop: {ROOT + START: loop, ROOT + SIZE: HUGE},
    ],
    ids=["table", "table of small streams", "small streams"],
)
def test_a_chain_of_sectors_that_is_a_loop_is_refused(format, whole, claims):
    data, loop = with_loop(whole)
    with pytest.raises(InvalidInput, match="damaged"):
        format.read(RawFile("a", changed(data, claims(loop))))


def test_a_stream_that_is_a_loop_is_not_followed():
    def looped(whole):
        data, loop = with_loop(whole)
        return RawFile("a", changed(data, {FIRST_ENTRY + START: loop, FIRST_ENTRY + SIZE: HUGE}))

    assert "damaged" in msg.read(looped(make_msg({Tag.BODY: "Hello"}))).problem
    with pytest.raises(InvalidInput, match="damaged"):
        office.read(looped(doc([("Hello\r", b"")])))


def test_a_msg_whose_directory_is_a_loop_does_not_pass_for_whole():
    left_sibling = FIRST_ENTRY + 68
    found = msg.read(RawFile("a", changed(make_msg({Tag.BODY: "Hello"}), {left_sibling: 1})))
    assert "damaged" in found.problem
