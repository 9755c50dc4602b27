"""The program's CPU time and peak memory on a job of the usual size, and on one ten times as large.

Each case grows in one way. Words choose the cases that have them in their names. The exit status is
1 if a case grows much faster than its job.
"""

import argparse
import contextlib
import gzip
import io
import json
import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from harness import HERE, Array, figure, megabytes, positive, print_head, print_row, run
from PIL import Image

PROGRAM = HERE.parent / "build/release/ringlet"
# Ten, and a margin for caches that the larger job no longer fits.
STEEPEST = 15
SMALL = 64


def noise(*shape: int) -> Array:
    return np.random.default_rng(0).integers(0, 30, shape, np.uint16)


def integration(inputs: str, side: int = SMALL, flags: str = "--bins 50") -> str:
    """Writes a geometry for square frames, and gives the command's words."""
    pixel = 0.01 / side
    Path("g.poni").write_text(
        f"Detector: Detector\nDetector_config: {json.dumps({'pixel1': pixel, 'pixel2': pixel})}\n"
        "Distance: 0.01\nPoni1: 0.005\nPoni2: 0.005\nRot1: 0\nRot2: 0\nRot3: 0\n"
        "Wavelength: 1e-10\n"
    )
    return f"integrate {inputs} --poni g.poni --device cpu {flags} -o out.nxs --overwrite"


def edf(pixels: bytes, keys: str = "") -> bytes:
    usual = f"ByteOrder = LowByteFirst ;\nDataType = UnsignedShort ;\nSize = {len(pixels)} ;\n"
    return f"{{\n{usual}Dim_1 = {SMALL} ;\nDim_2 = {SMALL} ;\n{keys}}}\n".encode() + pixels


def scan_frames(count: int) -> str:
    run([PROGRAM, *f"simulate --detector Pilatus100k --frames {count} -o s_master.h5".split()])
    return "integrate s_master.h5 --poni s.poni --device cpu -o out.nxs --overwrite"


def pixels(count: int) -> str:
    side = math.isqrt(count)
    np.save("frame.npy", noise(side, side))
    return integration("frame.npy", side, "--bins 1000")


def bins(count: int) -> str:
    np.save("frame.npy", noise(2000, 2000))
    return integration("frame.npy", 2000, f"--bins {count}")


def cake_rows(count: int) -> str:
    np.save("frame.npy", noise(1000, 1000))
    return integration("frame.npy", 1000, f"--bins 1000 --azimuth-bins {count}")


def files(count: int) -> str:
    Path("frames").mkdir()
    content = edf(noise(SMALL, SMALL).tobytes())
    for k in range(count):
        Path(f"frames/f_{k}.edf").write_bytes(content)
    return integration("frames")


def data_files(count: int) -> str:
    with h5py.File("master.h5", "w") as master:
        for k in range(count):
            with h5py.File(f"{k}.h5", "w") as file:
                file["data"] = noise(2, SMALL, SMALL)
            master[f"entry/data/data_{k + 1:06}"] = h5py.ExternalLink(f"{k}.h5", "/data")
    return integration("master.h5")


def virtual_sources(count: int) -> str:
    with h5py.File("virtual.h5", "w") as file:
        source = h5py.VirtualSource(file.create_dataset("one", data=noise(1, SMALL, SMALL)))
        layout = h5py.VirtualLayout((count, SMALL, SMALL), "u2")
        for k in range(count):
            layout[k : k + 1] = source
        file.create_virtual_dataset("entry/data/data", layout)
    return integration("virtual.h5")


def datasets(count: int) -> str:
    with h5py.File("crowded.h5", "w") as file:
        file["scan/frames"] = noise(SMALL, SMALL)
        for k in range(count):
            file[f"scan/table_{k}"] = [[0]]
    return integration("crowded.h5")


def tiff_pages(count: int) -> str:
    page = io.BytesIO()
    Image.fromarray(noise(SMALL, SMALL)).save(page, "TIFF", compression="packbits")
    # Pillow takes quadratic time to append pages, so one directory is repeated instead.
    content = bytearray(page.getvalue())
    start = int.from_bytes(content[4:8], "little")
    link = start + 2 + 12 * int.from_bytes(content[start : start + 2], "little")
    directory = content[start : link + 4]
    for _ in range(count - 1):
        content[link : link + 4] = len(content).to_bytes(4, "little")
        content += directory
        link = len(content) - 4
    Path("pages.tif").write_bytes(content)
    return integration("pages.tif")


def edf_blocks(count: int) -> str:
    Path("blocks.edf").write_bytes(edf(noise(SMALL, SMALL).tobytes(), "mon = 2 ;\n") * count)
    return integration("blocks.edf", flags="--bins 50 --monitor mon")


def packed_stack(count: int) -> str:
    block = gzip.compress(noise(count, SMALL, SMALL).tobytes(), 1)
    Path("stack.edf").write_bytes(edf(block, f"Dim_3 = {count} ;\nCompression = gzip ;\n"))
    return integration("stack.edf")


def fortran_stack(count: int) -> str:
    np.save("stack.npy", noise(SMALL, SMALL, count).T)
    return integration("stack.npy")


def header_lines(count: int) -> str:
    keys = "".join(f"key_{k} = {k} ;\n" for k in range(count))
    general = f"{{\nEDF_DataFormatVersion = 2.40 ;\n{keys}}}\n".encode()
    Path("header.edf").write_bytes(general + edf(noise(SMALL, SMALL).tobytes(), keys))
    return integration("header.edf")


def table_rows(count: int) -> str:
    np.save("stack.npy", noise(count, 4, 4))
    rows = "".join(f"0.01,{k * 1e-6:.6f},point {k}\n" for k in range(count))
    Path("poses.csv").write_text("distance,rot2,label\n" + rows)
    return integration("stack.npy", 4, "--bins 5 --poses poses.csv --frames 0")


CASES: dict[str, tuple[Callable[[int], str], int]] = {
    "Frames of a Pilatus 100k scan": (scan_frames, 1000),
    "Pixels": (pixels, 4_000_000),
    "Bins, for 4 million pixels": (bins, 2000),
    "Rows of a cake": (cake_rows, 360),
    "Files in a folder": (files, 2000),
    "Data files of a master": (data_files, 200),
    "Sources of a virtual dataset": (virtual_sources, 2000),
    "Datasets to search": (datasets, 2000),
    "Pages of a TIFF file": (tiff_pages, 2000),
    "Blocks of an EDF file, with monitors": (edf_blocks, 2000),
    "Frames in a packed EDF block": (packed_stack, 1000),
    "Frames in Fortran order": (fortran_stack, 2000),
    "Header lines": (header_lines, 10_000),
    "Rows of a table of poses": (table_rows, 100_000),
}


def measure(prepare: Callable[[int], str], size: int, repeats: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        words = prepare(size).split()
        runs = [run([PROGRAM, *words]) for _ in range(repeats)]
    return min(one.cpu_seconds for one in runs), min(one.peak_bytes for one in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=positive, default=3, help="the least of them counts")
    flags = parser.parse_args()
    print_head("Growth", "What grows", "Usual size", "CPU time, s", "Factor", "Memory", "Factor")
    too_steep = False
    for name, (prepare, usual) in CASES.items():
        if not all(word.lower() in name.lower() for word in flags.words):
            continue
        seconds, memory = measure(prepare, usual, flags.repeats)
        more_seconds, more_memory = measure(prepare, 10 * usual, flags.repeats)
        too_steep |= max(more_seconds / seconds, more_memory / memory) > STEEPEST
        print_row(
            name,
            f"{usual:,}",
            f"{figure(seconds)} → {figure(more_seconds)}",
            f"{more_seconds / seconds:.1f}",
            f"{megabytes(memory)} → {megabytes(more_memory)}",
            f"{more_memory / memory:.1f}",
        )
    return int(too_steep)


if __name__ == "__main__":
    sys.exit(main())
