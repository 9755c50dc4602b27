"""Scan, reduction and sort of uint32 beside their peers, on one OpenCL device."""

import argparse
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from protocol import checksum, input_of

HERE = Path(__file__).resolve().parent
# The least that each must move, over what a copy moves. A sort is counted as four passes.
TRAFFIC = {"scan": 1.0, "reduce": 0.5, "sort": 4.0}


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    setting: str


def right_answers(size: int) -> dict[str, int]:
    values = input_of(size)
    sums = np.cumsum(values, dtype=np.uint32)
    return {
        "copy": checksum(values),
        "scan": checksum(sums - values),
        "reduce": checksum(sums[-1:]),
        "sort": checksum(np.sort(values)),
    }


def lines_within(command: list[str], limit: float) -> list[str]:
    try:
        return subprocess.check_output(command, text=True, timeout=limit).splitlines()
    except subprocess.TimeoutExpired as late:
        return (late.output or b"").decode().splitlines()


def best_timings(command: list[str], answers: dict[str, int], limit: float) -> dict[str, Timing]:
    """Each operation that is reached in time, at its best setting. A wrong answer ends the run."""
    best: dict[str, Timing] = {}
    for line in lines_within(command, limit):
        operation, setting, seconds, answer = line.split("\t")
        if int(answer) != answers[operation]:
            sys.exit(f"{' '.join(command)}: the {operation} differs from NumPy's")
        timing = Timing(float(seconds), setting)
        best[operation] = min(timing, best.get(operation, timing))
    return best


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def row(operation: str, power: int, timings: dict[str, dict[str, Timing]]) -> str:
    ours = timings["Ringlet"][operation].seconds
    ceiling = timings["Ringlet"]["copy"].seconds * TRAFFIC[operation]
    cells = [operation, f"2^{power}", duration(ours), f"{2**power / ours / 1e9:.3g}"]
    cells.append(f"{ceiling / ours:.0%}")
    for name, peer in timings.items():
        if operation not in peer:
            cells.append("out of time")
        elif name != "Ringlet":
            best = peer[operation]
            cells.append(f"{best.seconds / ours:.3g}" + (f" ({best.setting})" * bool(best.setting)))
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, gpu or opencl:N")
    parser.add_argument("--powers", type=int, nargs="+", help="of two, for the sizes")
    parser.add_argument("--peers", nargs="*", choices=["boost", "pyopencl", "cub"])
    parser.add_argument("--limit", type=float, default=120, help="seconds for a program and size")
    parser.add_argument("--programs", type=Path, default=HERE.parent.parent / "build/release")
    options = parser.parse_args()

    # Left to the scheduler, PoCL's threads often share a core in short kernels. This helps all.
    os.environ.setdefault("POCL_AFFINITY", "1")
    listed = subprocess.check_output([options.programs / "ringlet", "devices", "--json"])
    fitting = [row for row in json.loads(listed) if options.device in (row["id"], row["type"])]
    if not fitting:
        sys.exit(f"there is no OpenCL device {options.device}")
    device = max(fitting, key=lambda row: not row["unified_memory"])
    peers = {
        "boost": ("Boost.Compute", [str(options.programs / "bench_primitives_boost")]),
        "pyopencl": ("pyopencl", [sys.executable, str(HERE / "with_pyopencl.py")]),
        "cub": ("CUB", [str(options.programs / "bench_primitives_cub")]),
    }
    if options.peers is None:
        options.peers = ["boost", "pyopencl", *["cub"] * ("NVIDIA" in device["vendor"])]
    programs = {"Ringlet": [str(options.programs / "bench_primitives")]}
    programs |= dict(peers[name] for name in options.peers)

    print(f"{device['name']}. Under each peer stands its time over Ringlet's.\n")
    heads = ["", "Elements", "Ringlet", "10⁹ elements/s", "Of copy speed", *list(programs)[1:]]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for power in options.powers or range(10, 25 if device["type"] == "cpu" else 29, 2):
        answers = right_answers(2**power)
        timings = {
            name: best_timings([*command, device["id"], str(2**power)], answers, options.limit)
            for name, command in programs.items()
        }
        for operation in TRAFFIC:
            print(row(operation, power, timings), flush=True)
    print("\nAll answers agree.")


if __name__ == "__main__":
    main()
