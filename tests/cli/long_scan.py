"""A scan that lasts long enough to be interrupted, and the reading of its NeXus output."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
from support import PROGRAM

FRAMES = 3000

Outcome = subprocess.CompletedProcess[str]


def run(command: list[str], status: int = 0, **options: Any) -> Outcome:
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert outcome.returncode == status, outcome.stderr
    return outcome


def integrate(scan: Path, output: Path, options: str = "") -> list[str]:
    inputs = [str(scan / "scan_master.h5"), "--poni", str(scan / "scan.poni")]
    fixed = ["--bins", "200", "--errors", "poisson", "--device", "cpu"]
    return [PROGRAM, "integrate", *inputs, *fixed, "-o", str(output), *options.split()]


def data_of(path: Path) -> dict[str, bytes]:
    with h5py.File(path) as file:
        assert file["entry/reduction/progress/complete"][()]
        groups = [file["entry/data"], file["entry/frames"]]
        return {item.name: item[()].tobytes() for group in groups for item in group.values()}


def stored_rows(partial: Path) -> int:
    if not partial.exists() or partial.stat().st_size == 0:
        return 0
    with h5py.File(partial) as file:
        progress = file["entry/reduction/progress"]
        rows = int(progress["rows"][0])
        assert rows == FRAMES or not progress["complete"][()]
        return rows


def wait_for(process: "subprocess.Popen[bytes]", condition: Callable[[], bool]) -> None:
    while process.poll() is None and not condition():
        time.sleep(0.0005)


@contextmanager
def unreadable_frame(path: Path) -> Iterator[None]:
    """Damages a data file's first frame for a while, as a passing fault of the storage would."""
    with h5py.File(path) as file:
        offset = file["entry/data/data"].id.get_chunk_info(0).byte_offset
    status = path.stat()

    def flip() -> None:
        with path.open("r+b") as file:
            byte = os.pread(file.fileno(), 1, offset)[0]
            os.pwrite(file.fileno(), bytes([byte ^ 0xFF]), offset)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    flip()
    try:
        yield
    finally:
        flip()
