"""TIFF files with faulty tags."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import ringlet
from helpers import noise
from numpy.testing import assert_array_equal

FRAME = noise(20, 30)
FAR = 10**6
ASCII, SHORT, LONG, RATIONAL = 2, 3, 4, 5


def read(changes, order="<", strips=1, packed=False, tail=b""):
    """Two pages of the same pixels. A tag is (type, count, value), or None to leave it out."""
    parts = [part.astype(order + "u2").tobytes() for part in np.split(FRAME, strips)]
    parts = [zlib.compress(part) for part in parts] if packed else parts
    sizes = [len(part) for part in parts]
    body = b"".join(parts) + struct.pack(
        f"{order}{2 * strips}I", *np.cumsum([8, *sizes[:-1]]), *sizes
    )
    table = 8 + sum(sizes)
    tags = {256: 30, 257: 20, 258: 16, 259: 8 if packed else 1, 262: 1, 277: 1, 278: 20 // strips}
    tags = {tag: (LONG, 1, value) for tag, value in tags.items()}
    tags[273] = (LONG, strips, 8 if strips == 1 else table)
    tags[279] = (LONG, strips, sizes[0] if strips == 1 else table + 4 * strips)
    entries = [
        struct.pack(order + ("HHIHxx" if entry[0] == SHORT else "HHII"), tag, *entry)
        for tag, entry in sorted((tags | changes).items())
        if entry
    ]
    page = struct.pack(order + "H", len(entries)) + b"".join(entries)
    first = 8 + len(body)
    content = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, first) + body
    content += page + struct.pack(order + "I", first + len(page) + 4) + page + bytes(4)
    Path("x.tif").unlink(missing_ok=True)
    Path("x.tif").write_bytes(content.ljust(4000, b"\0") + tail)
    return ringlet.open("x.tif")[:]


@pytest.mark.parametrize("layout", [{}, {"order": ">", "strips": 4}, {"packed": True}])
def test_tags_that_the_pixels_do_not_depend_on(layout):
    for changes in [
        {65000: (ASCII, 4000, FAR)},
        {270: (ASCII, 4000, 1400)},
        {305: (ASCII, 2**32 - 1, 8)},
        {282: (RATIONAL, 1, FAR), 296: (SHORT, 1, 9)},
        {34665: (LONG, 1, FAR), 330: (LONG, 9, FAR)},
        {254: (ASCII, 9, FAR)},
        {262: None},
        {262: (SHORT, 1, 3)},
        {266: (SHORT, 1, 0), 274: (SHORT, 1, 0)},
        {277: (SHORT, 1, 0)},
        {278: (LONG, 1, 10)},
        {278: (LONG, 1, 0)},
        {280: (LONG, 7, FAR), 341: (99, 1, 0)},
        {284: (SHORT, 1, 0)},
        {338: (SHORT, 2, 7)},
    ]:
        assert_array_equal(read(changes, **layout), [FRAME, FRAME], str(changes))


def test_tags_that_they_do_depend_on():
    for changes in [
        {258: (SHORT, 9, 60000)},
        {339: (SHORT, 1, 9)},
        {273: (LONG, 1, FAR)},
        {278: (LONG, 1, 10), 279: (LONG, 1, 600)},
        {270: (ASCII, 100, 4000)},
    ]:
        with pytest.raises(ringlet.FileError):
            read(changes, tail=b"ImageJ=1.53\nc0=-3")
