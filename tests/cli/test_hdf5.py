"""Files from detectors and from h5py decode exactly, on every engine."""

import csv
import os
import shutil
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest
from support import Word, real_data, refused, run, scan, write_poni

# Whole counts in double precision, with no pixel left out.
EXACT = (
    "--poni g.poni --unit r_mm --bins 2000 --split none --no-solid-angle "
    "--precision double --keep-markers --save-sums"
)


def signal(*words: Word) -> Any:
    return scan(*words, EXACT)["sums/signal"]


# The files that have a pixel mask, with its place and that of the frames.
MASKED = {
    "test_master.h5": ("instrument/detector/detectorSpecific/pixel_mask", "data/data_000001"),
    "lambda_stack_m2.nxs": ("instrument/detector/pixel_mask", "instrument/detector/data"),
}


def masked_counts(path: Path) -> int:
    """What a file's own mask takes from its first frame."""
    if path.name not in MASKED:
        return 0
    pytest.importorskip("hdf5plugin")
    with h5py.File(path) as file:
        mask, frames = (file["entry"][place][()] for place in MASKED[path.name])
    return int(frames[0][mask.squeeze() & 0xFFFF != 0].sum())


@pytest.mark.parametrize(
    "name",
    [
        "eiger1_testmode10_2datafiles_4images_bslz4_data_000001.h5",
        "eiger1_testmode10_2datafiles_4images_lz4_data_000001.h5",
        "eiger2_simread7_2datafiles_4images_bslz4_uint8_data_000001.h5",
        "test_data_000001.h5",
        "test_master.h5",
        "lambda_stack_m2.nxs",
    ],
)
def test_real_files_give_their_recorded_sums(name: str, device: str) -> None:
    folder = real_data() / "formats"
    with (folder / "SOURCES.tsv").open() as table:
        row = next(row for row in csv.reader(table, delimiter="\t") if row[0] == name)
    write_poni()
    total = signal(folder / name, "--device", device)[0].sum() + masked_counts(folder / name)
    assert total == int(row[-1].split()[-1])


def filters() -> dict[str, Any]:
    plugin = pytest.importorskip("hdf5plugin")
    return {
        "bitshuffle": plugin.Bitshuffle(),
        "small_blocks": plugin.Bitshuffle(nelems=64),
        "bitshuffle_zstd": plugin.Bitshuffle(cname="zstd"),
        "bitshuffle_alone": plugin.Bitshuffle(cname="none"),
        "lz4": plugin.LZ4(),
        "zstd": plugin.Zstd(),
        "lzf": {"compression": "lzf"},
        "lzf_shuffled": {"compression": "lzf", "shuffle": True, "fletcher32": True},
        "blosc": plugin.Blosc("blosclz"),
        "blosc_bits": plugin.Blosc("lz4", shuffle=plugin.Blosc.BITSHUFFLE),
        "blosc_zstd": plugin.Blosc("zstd"),
        "gzip": {"compression": "gzip", "shuffle": True, "fletcher32": True},
        "plain": {},
    }


def random_frames(dtype: str) -> Any:
    """Sparse enough to compress, with every bit in use, and not a multiple of 8 pixels."""
    random = np.random.default_rng(3)
    shape = (3, 131, 101)
    limits = np.iinfo(dtype)
    values = random.integers(limits.min, limits.max, shape, endpoint=True)
    return (values * (random.random(shape) < 0.1)).astype(dtype)


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", "<u4"])
def test_every_filter_and_chunking_gives_the_bits_of_the_plain_frames(
    dtype: str, device: str
) -> None:
    frames = random_frames(dtype)
    np.save("plain.npy", frames)
    names = []
    with h5py.File("all.h5", "w") as file:
        for name, options in filters().items():
            for chunks in [(1, 131, 101), (2, 131, 101), (3, 50, 40)]:
                file.create_dataset(f"{name}{chunks[0]}", data=frames, chunks=chunks, **options)
                names.append(f"all.h5::/{name}{chunks[0]}")
    write_poni()
    expected = signal("plain.npy --device", device)
    np.testing.assert_array_equal(expected.sum(axis=1), frames.sum(axis=(1, 2), dtype=np.int64))
    actual = signal(*names, "--device", device)
    np.testing.assert_array_equal(actual, np.tile(expected, (len(names), 1)))


def test_an_installed_filter_is_used_and_an_absent_one_named() -> None:
    plugin = pytest.importorskip("hdf5plugin")
    frames = random_frames("<u2")
    np.save("plain.npy", frames)
    with h5py.File("bzip2.h5", "w") as file:
        file.create_dataset("frames", data=frames, **plugin.BZip2())
    write_poni()
    call = "--poni g.poni --bins 50 --sum 3"

    def numbers(text: str) -> list[str]:
        return [line for line in text.splitlines() if not line.startswith("#")]

    found = run(
        "integrate bzip2.h5", call, env=os.environ | {"HDF5_PLUGIN_PATH": plugin.PLUGIN_PATH}
    )
    assert numbers(found.stdout) == numbers(run("integrate plain.npy", call).stdout)
    message = refused(1, "integrate bzip2.h5", call, env=os.environ | {"HDF5_PLUGIN_PATH": "."})
    assert "bzip2.h5" in message
    assert "HDF5_PLUGIN_PATH" in message


def test_a_whole_eiger_4m_whose_pixels_are_no_multiple_of_eight() -> None:
    plugins = pytest.importorskip("hdf5plugin")
    frames = np.random.default_rng(0).integers(1, 9, (1, 1, 2167, 2070), np.uint8)
    np.save("big.npy", frames[0])
    with h5py.File("big.h5", "w") as file:
        file.create_dataset("data", data=frames, chunks=frames.shape, **plugins.Bitshuffle())
    write_poni()
    ours = signal("big.h5")
    assert ours.sum() == frames.sum() and np.array_equal(ours, signal("big.npy"))


@pytest.mark.parametrize("user_block", [0, 512])
@pytest.mark.parametrize(
    ("place", "value"),
    [(0, 0), (9, 0xFF), (16, 7), (24, 0xE7), (24, 3), (31, 0x10)],
    ids=["signature", "size", "index", "long object", "short object", "huge object"],
)
def test_a_damaged_heap_of_strings_is_refused(user_block: int, place: int, value: int) -> None:
    """libhdf5 1.10 crashes or spins on some of these."""
    with h5py.File("f.h5", "w", userblock_size=user_block) as file:
        file["entry/data/data"] = np.ones((1, 4, 4), "u2")
        file.attrs["default"] = "entry"
    run("info f.h5")
    content = bytearray(Path("f.h5").read_bytes())
    content[content.index(b"GCOL") + place] = value
    Path("f.h5").write_bytes(content)
    assert "f.h5: is damaged" in refused(1, "info f.h5")


def test_a_string_of_huge_letters_is_refused() -> None:
    with h5py.File("f.h5", "w") as file:
        file["entry/data/data"] = np.ones((1, 4, 4), "u2")
        file.attrs["default"] = "entry"
    content = bytearray(Path("f.h5").read_bytes())
    # After the attribute's name come the string's type, and its letter's with a size at 4.
    content[content.index(b"default\0") + 8 + 8 + 7] = 0x5A
    Path("f.h5").write_bytes(content)
    assert "not made of bytes" in refused(1, "info f.h5")


def test_an_overload_in_a_real_int64_view_is_left_out() -> None:
    shutil.copy(real_data() / "layouts/Therm_6_2.nxs", ".")
    assert "Therm_6_2_000001.h5" in run("info Therm_6_2.nxs").stdout
    frame = np.full((4362, 4148), 2, "u2")
    frame[2300, 2230] = 65535
    with h5py.File("Therm_6_2_000001.h5", "w") as file:
        shape = (488, *frame.shape)
        data = file.create_dataset("data", shape, "u2", chunks=(1, *frame.shape), compression="lzf")
        data[0] = frame
    result = scan("Therm_6_2.nxs --frames 0 --bins 20 --split none --no-solid-angle --device cpu")
    np.testing.assert_allclose(result["data/I"], 2, rtol=1e-6)
