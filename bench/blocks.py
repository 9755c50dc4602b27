"""Times a 7-point stencil on a cube of floats that more and more ranks split, with a core each."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[1] / "build/release/bench_blocks"


def measure(ranks: int, flags: argparse.Namespace) -> list[str]:
    # PoCL would start a thread for every core of the machine in each rank.
    environment = os.environ | {"POCL_MAX_PTHREAD_COUNT": "1"}
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", flags.bind_to]
    words = [*mpirun, "-n", ranks, flags.program, flags.device, flags.cells, flags.steps]
    return subprocess.check_output(list(map(str, words)), env=environment, text=True).split(None, 4)


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    doublings = [2**power for power in range(1, cores.bit_length())]
    parser.add_argument("--ranks", type=int, nargs="+", default=doublings, help="besides 1")
    parser.add_argument("--device", default="cpu", help="as for ringlet.algo.Device")
    parser.add_argument("--cells", type=int, default=512, help="along each axis")
    parser.add_argument("--steps", type=int, default=10, help="in each of 5 timed runs")
    parser.add_argument("--bind-to", default="none", help="for mpirun")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    flags = parser.parse_args()

    alone = measure(1, flags)
    print(f"{flags.cells}³ cells on {alone[4].strip()}:\n")
    print("| Ranks | Step, ms | Efficiency | Kernels alone | Exchange alone | Equal |")
    print("|---|---|---|---|---|---|")
    all_equal = True
    for ranks in sorted({1, *flags.ranks}):
        found = alone if ranks == 1 else measure(ranks, flags)
        step, kernels, exchange = (1e3 * float(seconds) for seconds in found[:3])
        efficiency = 1e3 * float(alone[0]) / ranks / step
        exchanged = f"{exchange:.3f}" if ranks > 1 else ""
        all_equal &= found[3] == alone[3]
        print(
            f"| {ranks} | {step:.3f} | {efficiency:.0%} | {kernels:.3f} | {exchanged} | "
            f"{'yes' if found[3] == alone[3] else 'NO'} |",
            flush=True,
        )
    if not all_equal:
        sys.exit("the results differ")


if __name__ == "__main__":
    main()
