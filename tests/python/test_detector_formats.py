"""mar345, MarCCD, SMV, Bruker and GE files, beside FabIO's reading of them."""

import os
import struct
from pathlib import Path

import fabio
import numpy as np
import pytest
import ringlet
from fabio.ext.mar345_IO import precomp
from helpers import RINGS, real_data, square
from numpy.testing import assert_array_equal


def rings(top=0, rows=61, columns=75):
    """Counts of many sizes, with flat stretches, and a few pixels up to `top`."""
    random = np.random.default_rng(top)
    frame = random.poisson(2.0 ** (np.hypot(*np.indices((rows, columns))) / 6.1))
    frame[5:12] = 7
    if top:
        frame[random.integers(2, rows, 21), random.integers(0, columns, 21)] = np.linspace(
            65534, top, 21
        )
        frame[20, :4] = 254, 255, 256, 65535
    return frame


def read(name, expected, kind, peer=True):
    """The name says nothing to Ringlet."""
    if peer:
        assert_array_equal([frame.data for frame in fabio.open(name).frames()], expected)
    os.replace(name, "frame")
    file = ringlet.open("frame")
    assert file.format == kind
    assert_array_equal(file[:], expected)
    return file


def refuses(content, cause):
    Path("bad").write_bytes(content)
    with pytest.raises(ringlet.FileError, match=f"^bad: .*{cause}"):
        ringlet.open("bad")[:]


def used(file):
    return int(square().integrate1d(file, **RINGS).count.sum())


@pytest.mark.parametrize("top", [0, 999_999])
def test_mar345(top):
    frame = rings(top, 75, 80)
    header = {"WAVELENGTH": "0.71", "PHI_START": "1.5", "PHI_END": "2", "PHI_OSC": "1"}
    image = fabio.mar345image.Mar345Image(frame.astype("u4"), header)
    image.byteorder = "<"
    image.write("x.mar2300")
    content = Path("x.mar2300").read_bytes()
    file = read("x.mar2300", [frame], "mar345")
    assert (file.dtype, file.compression) == (np.uint32, "pck")
    assert header.items() <= file.header.items()

    title = content.index(b"\nCCP4")
    swapped = np.frombuffer(content[:title], "<u4").byteswap().tobytes()
    Path("big").write_bytes(swapped[:64] + content[64:4096] + swapped[4096:] + content[title:])
    read("big", [frame], "mar345", peer=False)

    refuses(content[:-20], "truncated")
    refuses(content.replace(b"Y: 0075", b"Y: 0074"), "more than 74 x 80")
    refuses(content.replace(b"X: 0080", b"X: 0081"), "rows of 80")
    refuses(content[:12] + b"\2" + content[13:], "spiral")
    if top:
        refuses(content[:4096] + b"\xff" * 4 + content[4100:], "overflow table")


def test_mar345_version_2():
    """FabIO cannot read this version, so only its differences are used."""
    frame = rings(0, 75, 80) % 2**16
    frame[30] = np.arange(80) % 2 * 33000
    steps = np.array(precomp(frame.astype("i2").ravel(), 80)).tolist()
    widths = [0, *range(3, 17), 32]
    random = np.random.default_rng(1)
    stream = length = 0
    seen = set()
    while steps:
        power = int(random.integers(8) if len(steps) % 3 == 0 else 1)
        block, steps = steps[: 1 << power], steps[1 << power :]
        needed = max(abs(step).bit_length() + (step != 0) for step in block)
        width = 32 if random.random() < 0.1 else min(w for w in widths if w >= needed)
        seen.add(width)
        for value, bits in [(power, 3), (widths.index(width), 4), *((s, width) for s in block)]:
            stream |= value % (1 << bits) << length
            length += bits
    assert seen == set(widths)
    header = struct.pack("<6i", 1234, 80, 0, 1, 0, 6000).ljust(4096, b"\0")
    title = b"\nCCP4 packed image V2, X: 0080, Y: 0075\n"
    Path("x").write_bytes(header + title + stream.to_bytes((length + 7) // 8, "little"))
    assert read("x", [frame], "mar345", peer=False).compression == "pck version 2"


def marccd(frame, order, columns=4):
    tags = {256: 4, 257: 4, 258: 16, 259: 1, 262: 1, 273: 4096, 278: 4, 279: 32}
    tiff = (b"II" if order == "<" else b"MM") + struct.pack(order + "HIH", 42, 8, len(tags))
    tiff += b"".join(struct.pack(order + "HHII", tag, 4, 1, value) for tag, value in tags.items())
    words = np.arange(1000, 1768).astype(order + "u4")
    words[7:9] = 1234 if order == "<" else 4321
    words[20:23], words[26], words[256:] = (columns, 4, 2), 900, 0
    header = bytearray(words.tobytes())
    header[1440:1444] = b"LaB6"
    return tiff.ljust(1024, b"\0") + header + frame.astype(order + "u2").tobytes()


def test_marccd():
    frame = 885 + np.arange(16).reshape(4, 4)
    little = marccd(frame, "<")
    mar = fabio.marccdimage
    expected = mar.interpret_header(little[1024:4096], mar.HEADER_FORMAT, mar.HEADER_NAMES)
    for content in (little, marccd(frame, ">")):
        Path("x.tif").write_bytes(content)
        file = read("x.tif", [frame], "MarCCD")
        assert file.header.pop("file_comments") == "LaB6"
        assert {"source_wavelength", "xtal_to_detector"} < set(file.header)
        assert file.header == {key: str(expected[key]) for key in file.header}
        assert used(file) == 15
    refuses(marccd(frame, "<", columns=5), "contradicts")


@pytest.mark.parametrize("order", ["little_endian", "big_endian"])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f4"])
def test_smv_in_every_type(dtype, order):
    frame = (rings() - 9).astype(dtype)
    fabio.dtrekimage.DtrekImage(frame, {"BYTE_ORDER": order, "TIME": "5.0"}).write("x.img")
    file = read("x.img", [frame], "SMV")
    assert (file.dtype, file.header["TIME"], file.header["BYTE_ORDER"]) == (dtype, "5.0", order)


def test_smv_from_adsc():
    frame = 885 + np.arange(16).reshape(4, 4)

    def smv(entries=""):
        text = "{\nHEADER_BYTES= 1024;\nDIM=2;\nBYTE_ORDER=big_endian;\nTYPE=unsigned_short;\n"
        text += f"SIZE1=4;\nSIZE2=4;\nCOMMENT={'x' * 500};\n{entries}\n}}\f"
        return text.ljust(1024).encode() + frame.astype(">u2").tobytes()

    Path("x.img").write_bytes(smv("CCD_IMAGE_SATURATION=900;"))
    assert used(read("x.img", [frame], "SMV")) == 15
    refuses(smv("SIZE1=3;"), "24 bytes of pixels, but 32")
    refuses(smv("SIZE1=99999;\nSIZE2=99999;"), "truncated")
    refuses(smv("TYPE=complex;"), "complex")
    refuses(smv("BYTE_ORDER=;"), "BYTE_ORDER")
    refuses(smv("RAXIS_COMPRESSION_RATIO=8;"), "RAXIS_COMPRESSION_RATIO")


def bruker(version, pixels, tables=b"", **entries):
    lines = {"FORMAT": version, "VERSION": 11, "HDRBLKS": 5, "NPIXELB": pixels.itemsize}
    lines |= {"NROWS": pixels.shape[0], "NCOLS": pixels.shape[1]} | entries
    text = "".join(f"{key:7}:{value}".ljust(80) for key, value in lines.items())
    return text.ljust(2560).encode() + pixels.tobytes() + tables


@pytest.mark.parametrize(("dtype", "top"), [("u1", 0), ("u1", 10**8), ("u2", 10**6), ("u4", 10**6)])
def test_bruker_86(dtype, top):
    frame = rings(top)
    limit = np.iinfo(dtype).max
    table = b"".join(b"%9d%7d" % (frame.flat[i], i) for i in np.flatnonzero(frame >= limit)[::-1])
    pixels = frame.clip(0, limit).astype(dtype)
    for linear, expected in [("1.0 0.0", frame), ("0.1 -3", (frame * 0.1 - 3).astype("f4"))]:
        content = bruker(f"{86:10}", pixels, table, NOVERFL=len(table) // 16, LINEAR=linear)
        Path("x.sfrm").write_bytes(content)
        assert read("x.sfrm", [expected], "Bruker 86").header["LINEAR"] == linear
    refuses(bruker(86, pixels, b"%9d%7d" % (5, frame.size), NOVERFL=1), "overflow table")
    refuses(bruker(86, pixels, NOVERFL=0, WORDORD=1), "WORDORD")
    refuses(bruker(101, pixels), "format 101")


@pytest.mark.parametrize(
    ("dtype", "baseline", "low_type"),
    [("u1", None, "i1"), ("u1", 64, "i1"), ("u2", 300, "i2"), ("u1", -20, "i1"), ("i4", 32, "i4")],
)
def test_bruker_100(dtype, baseline, low_type):
    frame = rings(10**7) - (baseline is not None) * 9
    low = frame <= (-1 if baseline is None else baseline)
    rest = np.where(low, 0, frame - (baseline or 0))
    tables = [
        frame[low].astype(low_type),
        rest[(rest >= 255) & (dtype == "u1")].clip(0, 65535).astype("u2"),
        rest[(rest >= 65535) & (dtype != "i4")].astype("i4"),
    ]
    pixels = rest.clip(0, np.iinfo(dtype).max).astype(dtype)
    counts = [-1 if baseline is None else tables[0].size, tables[1].size, tables[2].size]

    def content():
        return bruker(
            100,
            pixels,
            b"".join(table.tobytes() + bytes(-table.nbytes % 16) for table in tables),
            NOVERFL=" ".join(map(str, counts)),
            NPIXELB=f"{pixels.itemsize} {low_type[1]}",
            NEXP=f"1 0 {baseline or 64} 0 1",
        )

    Path("x.sfrm").write_bytes(content())
    assert read("x.sfrm", [frame], "Bruker 100").dtype == np.int32
    pixels[6, 6] = 255 if dtype == "u1" else 65535 if dtype == "u2" else 0
    pixels[-1, -1] = pixels[6, 6]
    refuses(content(), "pixels refer to its")


def test_bruker_100_with_a_scale():
    pixels = np.array([[5, -20]], "i4")
    Path("x").write_bytes(bruker(100, pixels, NOVERFL="-1 0 0", LINEAR="0.1 3"))
    assert_array_equal(ringlet.open("x")[0], [[3.5, 1]])


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
def test_ge_with_its_own_header(dtype):
    stack = np.array([rings(10**6), rings(), rings()[::-1]]).astype(dtype)
    fields = (b"ADEPT", 1, 6144, 1, 2048, *stack.shape, 8 * stack.itemsize, b"1 May 2010")
    content = struct.pack("<10sHIHI4H20s", *fields).ljust(8192, b"\0") + stack.tobytes()
    Path("x.ge2").write_bytes(content)
    assert read("x.ge2", stack, "GE").header["AcquisitionDate"] == "1 May 2010"
    refuses(content[: -stack[0].nbytes], "truncated")


def test_ge_with_a_blank_or_text_header():
    stack = np.random.default_rng(0).integers(0, 2**14, (2, 2048, 2048), "u2")
    text = (
        b"{EDF_DataBlockID = 1.Image.Psd ; \r\nEDF_HeaderSize =       8192 ; \r\n"
        b"ByteOrder = LowByteFirst ; \r\nNum_Images = 2 ; \r\nDataType = UnsignedShort ; \r\n"
        b"Dim_1 = 2048 ; \r\nDim_2 = 2048 ; \r\nSize = 8388608 ; \r\n"
    )
    for header in (bytes(8192), text.ljust(8190) + b"}\n"):
        Path("x.ge5").write_bytes(header + stack.tobytes())
        read("x.ge5", stack, "GE")
        refuses(header + stack.tobytes()[:-2], "truncated")


@pytest.mark.parametrize("dtype", ["i4", "u4", "f4"])
def test_ge_of_32_bits_with_a_text_header(dtype):
    stack = np.array([rings(10**6), rings()]).astype(dtype)
    kind = {"i4": "SignedInteger", "u4": "UnsignedInteger", "f4": "FloatValue"}[dtype]
    text = (
        f"{{EDF_HeaderSize = 8192 ; ByteOrder = LowByteFirst ; Num_Images = 2 ; DataType = {kind} ;"
    )
    header = f"{text} Dim_1 = 75 ; Dim_2 = 61 ;".ljust(8190).encode() + b"}\n"
    Path("x").write_bytes(header + stack.tobytes())
    assert read("x", stack, "GE", peer=False).dtype == dtype


def test_ge_pixels_show_their_type_under_a_blank_header():
    random = np.random.default_rng(0)
    values = random.normal(size=(1, 2048, 2048))
    sparse = values > 3.8
    for stack in [
        (1500 + 20 * values).astype("i4"),
        (30 * values).astype("i4"),
        (3e5 + 1e4 * values).astype("i4"),
        sparse.astype("i4"),
        (30 * values).astype("f4"),
        np.full_like(values, 100, "f4"),
        (1500 + 20 * values + [0, 90] * 1024).astype("u2")[[0, 0]],
        sparse.astype("u2")[[0, 0]],
        np.full((2, 2048, 2048), 16383, "u2"),
    ]:
        Path("x").write_bytes(bytes(8192) + stack.tobytes())
        assert read("x", stack, "GE", peer=False).dtype == stack.dtype
    refuses(bytes(8192) + np.full((3, 1024, 2048), 100, "i4").tobytes(), "truncated")
    refuses(bytes(8192) + np.full((2048, 2048), 2**28, "i4").tobytes(), "16 or 32 bits")


@pytest.mark.parametrize(
    ("name", "kind", "key", "value"),
    [
        ("cases/agbh-mar345/frame.mar1200", "mar345", "CENTER_Y", "600.000"),
        ("cases/agbh-adsc-quantum/frame.img", "SMV", "WAVELENGTH", "1.60830"),
        ("cases/ceo2-bruker-photon3/frame.sfrm", "Bruker 100", "TARGET", "Mo"),
        ("formats/Cr8F8140k103.0026.gz", "Bruker 86", "CCOLOR", "green"),
        ("formats/somedata_0001.mccd.bz2", "MarCCD", "saturated_value", "65535"),
    ],
)
def test_real_frames(name, kind, key, value):
    path = str(real_data() / name)
    file = ringlet.open(path)
    assert (file.format, file.header[key]) == (kind, value)
    assert_array_equal(file[0], fabio.open(path).data, strict=True)
