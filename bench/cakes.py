"""Times cakes, sigma clipping and a pose for each frame, beside pyFAI's fastest method."""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyFAI
from harness import BINS, HERE, POLARIZATION, Array, duration, figure, print_head, print_row, run

SHAPE = (2162, 2068)
# The method, its sizes and its splitting.
WORKS = {
    "cake": ("integrate2d", (1000, 360), "bbox"),
    "clip": ("sigma_clip", (BINS,), "no"),
    "poses": ("integrate1d", (BINS,), "bbox"),
}
# Of distance and rot2 from one frame to the next, as in integrate.cpp.
POSE_STEP = 1e-4


def agreeing_share(ours: Array, theirs: Any) -> float:
    """Of the bins with 5 pixels or more. Clipping may go either way for a pixel on the limit."""
    counts = theirs.count.copy()
    if counts.ndim == 2:
        counts[[0, -1]] = 0  # pyFAI shares no pixel across the cut.
    usable = counts.ravel() >= 5
    return float(np.isclose(ours[usable], theirs.intensity.ravel()[usable], rtol=1e-3).mean())


def peer_methods(work: str, device: str) -> list[tuple[Any, ...]]:
    split = WORKS[work][2]
    if work == "poses":  # On any machine, the method that needs no matrix is the quickest.
        return [(split, "histogram", "cython")]
    if device == "cpu":
        names = ["csr", "csc", "histogram"] if work == "cake" else ["csr"]
        return [(split, name, "cython") for name in names]
    from silx.opencl import ocl

    # Its numbers for the platforms need not be Ringlet's.
    for platform in ocl.platforms:
        for own in platform.devices:
            if device.endswith(own.name.strip()):
                return [(split, "csr", "opencl", (platform.id, own.id))]
    raise SystemExit(f"pyFAI does not find {device}")


def time_peer(folder: Path, work: str, method: tuple[Any, ...]) -> tuple[float, float, float]:
    """The time for a frame, that for the plan, and how far the answers agree."""
    name, sizes, _ = WORKS[work]
    frames = np.fromfile(folder / "frames.uint16", np.uint16).reshape(-1, *SHAPE)
    peer = pyFAI.load(str(folder / "reference.poni"))
    options: dict[str, Any] = {"error_model": "poisson", "dummy": 65535}
    options["polarization_factor"] = POLARIZATION
    if work == "cake":
        options["azimuth_range"] = (-180, 180)  # By default it would end at the last pixel.
    if work == "poses":
        options["radial_range"] = (0, 60)
    times = []
    for number, frame in enumerate(frames[: 3 if work == "poses" else 6]):
        start = time.perf_counter()
        if work == "poses" and number > 0:
            peer.dist += POSE_STEP
            peer.rot2 += POSE_STEP
        result = getattr(peer, name)(frame, *sizes, method=method, **options)
        times.append(time.perf_counter() - start)
    ours = np.fromfile(folder / "patterns.float64").reshape(len(frames), 2, -1)[len(times) - 1, 0]
    each = min(times[1:])
    return each, 0 if work == "poses" else times[0] - each, agreeing_share(ours, result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/release")
    parser.add_argument("--works", nargs="+", choices=list(WORKS), default=list(WORKS))
    flags = parser.parse_args()
    for work in flags.works:
        with tempfile.TemporaryDirectory() as folder:
            ours = json.loads(
                run([flags.programs / "bench_integrate", flags.device, folder, work]).output
            )
            ways = [way for way in ("batch", "single", "resident", "divided") if way in ours]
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
            for method in peer_methods(work, ours["device"]):
                each, plan, share = time_peer(Path(folder), work, method)
                ratios = (figure(each / ours[way]) for way in ways)
                print_row(
                    f"pyFAI, {method[1]} {method[2]}",
                    duration(each),
                    duration(plan) if plan else "",
                    f"{share:.2%}",
                    *ratios,
                )


if __name__ == "__main__":
    main()
