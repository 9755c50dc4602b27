"""Times cakes and sigma clipping of the reference frames, beside pyFAI's fastest method."""

import argparse
import json
import tempfile
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import pyFAI
from harness import BINS, HERE, POLARIZATION, Array, duration, figure, print_head, print_row, run

SHAPE = (2162, 2068)
# The method, its sizes and its splitting.
WORKS = {"cake": ("integrate2d", (1000, 360), "bbox"), "clip": ("sigma_clip", (BINS,), "no")}


def agreeing_share(ours: Array, theirs: Any) -> float:
    """Of the bins with 5 pixels or more. Clipping may go either way for a pixel on the limit."""
    usable = theirs.count.ravel() >= 5
    return float(np.isclose(ours[usable], theirs.intensity.ravel()[usable], rtol=1e-3).mean())


def time_peer(folder: Path, work: str, method: tuple[Any, ...]) -> tuple[float, float, float]:
    """The time for a frame, that for the plan, and how far the answers agree."""
    name, sizes, _ = WORKS[work]
    frames = np.fromfile(folder / "frames.uint16", np.uint16).reshape(-1, *SHAPE)
    integrate = getattr(pyFAI.load(str(folder / "reference.poni")), name)
    options: dict[str, Any] = {"error_model": "poisson", "dummy": 65535}
    options["polarization_factor"] = POLARIZATION
    if work == "cake":
        options["azimuth_range"] = (-180, 180)  # By default it would end at the last pixel.
    start = time.perf_counter()
    result = integrate(frames[0], *sizes, method=method, **options)
    first = time.perf_counter() - start
    turns = iter(frames[1:])
    each = min(
        timeit.repeat(lambda: integrate(next(turns), *sizes, method=method, **options), number=1)
    )
    ours = np.fromfile(folder / "patterns.float64", count=int(np.prod(sizes)))
    return each, first - each, agreeing_share(ours, result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--target", type=int, nargs=2, help="pyFAI's OpenCL platform and device")
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/release")
    flags = parser.parse_args()
    for work, (_, _, split) in WORKS.items():
        with tempfile.TemporaryDirectory() as folder:
            ours = json.loads(
                run([flags.programs / "bench_integrate", flags.device, folder, work]).output
            )
            ways = [way for way in ("batch", "single", "resident") if way in ours]
            print_head(
                f"{work} on {ours['device']}:",
                "Program",
                "Per frame",
                "Plan",
                "Bins that agree",
                *(f"Over {way}" for way in ways),
            )
            for way in ways:
                print_row(
                    f"Ringlet, {way}",
                    duration(ours[way]),
                    duration(ours["plan"]),
                    "",
                    *[""] * len(ways),
                )
            methods: list[tuple[Any, ...]] = [
                (split, "csr", "opencl", flags.target and tuple(flags.target))
            ]
            if flags.device == "cpu":
                algorithms = ["csr", "csc", "histogram"] if work == "cake" else ["csr"]
                methods = [(split, algorithm, "cython") for algorithm in algorithms]
            for method in methods:
                each, plan, share = time_peer(Path(folder), work, method)
                ratios = (figure(each / ours[way]) for way in ways)
                print_row(
                    f"pyFAI, {method[1]} {method[2]}",
                    duration(each),
                    duration(plan),
                    f"{share:.2%}",
                    *ratios,
                )


if __name__ == "__main__":
    main()
