"""pyopencl's scan, reduction and sort, which compyle uses too, with a memory pool."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyopencl as cl
from protocol import Numbers, input_of, report
from pyopencl import algorithm, array, reduction, scan, tools


def main(device: str, size: int) -> None:
    devices = [found for platform in cl.get_platforms() for found in platform.get_devices()]
    context = cl.Context([devices[int(device.removeprefix("opencl:"))]])
    queue = cl.CommandQueue(context)
    pool = tools.MemoryPool(tools.ImmediateAllocator(queue))
    values = array.to_device(queue, input_of(size), allocator=pool)
    output = array.empty_like(values)

    def finished(result: Any) -> Callable[[], Numbers]:
        queue.finish()
        return lambda: np.atleast_1d(result.get())

    def sort(sorter: Any) -> Callable[[], Numbers]:
        return finished(sorter(values, key_bits=32, queue=queue, allocator=pool)[0][0])

    scanner = scan.ExclusiveScanKernel(context, np.uint32, "a + b", "0")
    report("scan", "", lambda: finished(scanner(values, output, allocator=pool)))
    reducer = reduction.ReductionKernel(
        context, np.uint32, "0", "a + b", "x[i]", "__global const uint* x"
    )
    report("reduce", "", lambda: finished(reducer(values, allocator=pool)))
    for bits in (1, 2, 4):
        sorter = algorithm.RadixSort(context, "uint* keys", "keys[i]", ["keys"], bits)
        report("sort", f"{bits} bits a pass", partial(sort, sorter))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
