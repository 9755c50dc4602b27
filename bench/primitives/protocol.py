"""The Python side of protocol.hpp."""

import statistics
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.uint32]


def input_of(size: int) -> Numbers:
    mixed = np.arange(1, size + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    mixed *= np.uint64(0xD6E8FEB86659FD93)
    return (mixed >> np.uint64(32)).astype(np.uint32)


def checksum(numbers: Numbers) -> int:
    return int(np.dot(numbers, np.arange(1, 2 * numbers.size, 2, dtype=np.uint64)))


def report(operation: str, setting: str, work: Callable[[], Callable[[], Numbers]]) -> None:
    """`work` waits for the device, and returns a function that fetches its answer."""
    answer = work()
    seconds: list[float] = []
    end = time.perf_counter() + 0.5
    while len(seconds) < 3 or time.perf_counter() < end:
        del answer  # so that a pool can use its memory again
        start = time.perf_counter()
        answer = work()
        seconds.append(time.perf_counter() - start)
    print(operation, setting, statistics.median(seconds), checksum(answer()), sep="\t", flush=True)
