"""Times the whole command on a scan whose detector moves with every frame."""

import numpy as np
from harness import (
    benchmark,
    duration,
    figure,
    make_parser,
    median_run,
    megabytes,
    positive,
    print_head,
    print_row,
    read_patterns,
)
from scan import Scan, phases


def main() -> None:
    parser = make_parser(__doc__, [])
    parser.add_argument("--frames", type=positive, default=200, help="2 MB each, in memory")
    parser.set_defaults(dtype="uint16", detector="Eiger2_4M")
    flags = parser.parse_args()
    with benchmark(flags) as bench:
        scan = Scan(bench)
        table = bench.folder / "poses.csv"
        way = np.linspace(0, 1, scan.frames)
        poses = np.column_stack([0.15 + 0.05 * way, 0.02 + 0.2 * way])
        np.savetxt(table, poses, delimiter=",", header="distance,rot2", comments="")
        moving = ["--poses", table, "--range", 0, 60]
        scan.integrate(1, *moving)  # fills the kernel cache
        print_head(
            f"A pose for each frame, on {bench.record['machine']}:",
            *("Frames", "Whole command, frames/s", "Start-up", "Peak memory"),
        )
        for count in (max(scan.frames // 10, 1), scan.frames):
            timed = median_run(scan.integrate(count, *moving) for _ in range(flags.repeats))
            figures = figure(count / timed.seconds), duration(phases(timed)[0])
            print_row(f"{count:,}", *figures, megabytes(timed.peak_bytes))

        planned = bench.folder / "planned.nxs"
        step = max(scan.frames // 8, 1)
        choice = ["--frames", f"::{step}", "--planning", "always", "--device", "cpu"]
        bench.integrate(scan.master, scan.poni, planned, *moving, *choice)
        right = read_patterns(planned).intensity
        ours = read_patterns(scan.output).intensity[::step]
        np.testing.assert_allclose(ours, right, rtol=1e-4, atol=1e-4)
        print(f"\n{len(right)} frames are within 1e-4 of what plans give on the cores.")


if __name__ == "__main__":
    main()
