"""Times the whole command on one scan under mpirun, with a core for each of more and more ranks."""

import os

import numpy as np
from harness import (
    CORES,
    benchmark,
    duration,
    figure,
    make_parser,
    median_run,
    positive,
    print_head,
    print_row,
    read_patterns,
)
from scan import Scan, phases


def main() -> None:
    parser = make_parser(__doc__, [])
    doublings = [2**power for power in range(CORES.bit_length())]
    parser.add_argument("--ranks", type=positive, nargs="+", default=doublings)
    parser.add_argument("--frames", type=positive, default=512 * CORES, help="2 MB each, in memory")
    parser.set_defaults(dtype="uint16", detector="Eiger2_4M")
    flags = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    most = max(flags.ranks)
    with benchmark(flags) as bench:
        scan = Scan(bench)
        scan.integrate(scan.frames)
        right = read_patterns(scan.output)
        print_head(
            f"{scan.frames // most:,} frames for each rank, on {bench.record['machine']}:",
            *("Ranks", "Whole command", "Start-up", "Steady frames/s", "Efficiency"),
            *("One process on as many cores", "Equal"),
        )

        def measure(launcher: list[object], frames: int) -> tuple[float, float, float]:
            """The whole command's seconds, those before the scan's clock starts, and the rate."""
            bench.launcher = launcher
            short, whole = (
                median_run(scan.integrate(count) for _ in range(flags.repeats))
                for count in (frames // 4, frames)
            )
            rate = (frames - frames // 4) / (sum(phases(whole)) - sum(phases(short)))
            return whole.seconds, whole.seconds - frames / rate, rate

        first_rate = None
        for ranks in flags.ranks:
            frames = scan.frames * ranks // most
            # A GPU's ranks share all cores, since they only feed it.
            allowed = cores if bench.on_gpu else cores[:ranks]
            pinned: list[object] = ["taskset", "--cpu-list", ",".join(map(str, allowed))]
            threaded = measure(pinned, frames)[2]
            mpirun = ["mpirun", "--oversubscribe", "--bind-to", "none", "-n", ranks]
            seconds, start_up, rate = measure([*mpirun, *pinned], frames)
            first_rate = first_rate or rate / ranks
            ours = read_patterns(scan.output).intensity
            equal = np.array_equal(ours, right.intensity[:frames], equal_nan=True)
            if not equal:
                bench.wrong.append(f"{ranks} ranks")
            print_row(
                *(str(ranks), duration(seconds), duration(start_up), figure(rate)),
                *(f"{rate / ranks / first_rate:.0%}", figure(threaded), "yes" if equal else "NO"),
            )


if __name__ == "__main__":
    main()
