"""The frames that a peer works on."""

from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  (registers the bitshuffle filter)
import numpy as np
from harness import Array


class Stack:
    """A few frames in memory, used over and over."""

    repeats = True

    def __init__(self, path: Path) -> None:
        self._frames: Array = np.load(path)
        self.count = len(self._frames)
        self.shape = self._frames.shape[1:]
        self.dtype = self._frames.dtype

    def pixels(self, index: int) -> Array:
        frame: Array = self._frames[index]
        return frame

    def chunk(self, index: int, buffer: Array | None = None) -> Array | bytes:
        raise TypeError("frames in memory are not compressed")


class Scan:
    """An Eiger scan. Reads go into buffers that are used again, which is h5py's fastest way."""

    repeats = False

    def __init__(self, master: Path) -> None:
        links = h5py.File(master)["entry/data"]
        self._datasets = [links[name] for name in sorted(links)]
        self._per_file = len(self._datasets[0])
        self.count = sum(map(len, self._datasets))
        self.shape = self._datasets[0].shape[1:]
        self.dtype = self._datasets[0].dtype
        self._frame = np.empty(self.shape, self.dtype)

    def _locate(self, index: int) -> tuple[Any, int]:
        return self._datasets[index // self._per_file], index % self._per_file

    def pixels(self, index: int) -> Array:
        dataset, row = self._locate(index)
        dataset.read_direct(self._frame, np.s_[row])
        return self._frame

    def chunk(self, index: int, buffer: Array | None = None) -> Array | bytes:
        dataset, row = self._locate(index)
        _, stored = dataset.id.read_direct_chunk((row, 0, 0), out=buffer)
        return bytes(stored) if buffer is None else buffer[: len(stored)]


Frames = Stack | Scan


def open_frames(path: Path) -> Frames:
    return Stack(path) if path.suffix == ".npy" else Scan(path)
