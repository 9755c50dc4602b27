"""A 7-point stencil and D3Q19 on periodic cubes, on a processor beside pystencils and lbmpy."""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterable

import numpy as np
import with_ringlet
from ringlet import algo
from work import CHECKED_STEPS, Array, Solver, diffused, seconds_each, sheared

# The kind of work, its type, its edge on cores and on a GPU, and the numbers that a cell moves.
WORKS = [
    ("stencil", "float32", 448, 768, 2),
    ("stencil", "float64", 384, 768, 2),
    ("fluid", "float32", 192, 256, 38),
    ("fluid", "float64", 160, 256, 38),
]
ROUNDS = 20


def checked(solver: Solver, expected: Array, tolerance: float) -> Array:
    for _ in range(CHECKED_STEPS // 2):
        solver.step()
    answer = solver.diagonal()
    if not abs(answer - expected).max() < tolerance:
        sys.exit(f"{solver.setting or 'Ringlet'} is off by {abs(answer - expected).max():.2g}")
    return answer


def fastest(makers: Iterable[Callable[[], Solver]], answer: Array, budget: float) -> list[Solver]:
    """The best setting with its ghost update, and the best without. All must give `answer`."""
    best: dict[str, tuple[float, Solver]] = {}
    for make in makers:
        solver = make()
        checked(solver, answer, 2e-5)
        for kind in ("step", "bare"):
            seconds = min(
                seconds_each(getattr(solver, kind), solver.finish, budget) for _ in range(4)
            )
            print(f"  {solver.setting}, {kind}: {1e3 * seconds:.3g} ms", file=sys.stderr)
            if kind not in best or seconds < best[kind][0]:
                best[kind] = seconds, solver
    return [solver for _, solver in best.values()]


def best_times(solvers: list[Solver], budget: float) -> list[float]:
    """Of the first one's `step`, the second's `bare`, and so on, in turns to share the noise."""
    best = [float("inf")] * len(solvers)
    for _ in range(ROUNDS):
        for k, solver in enumerate(solvers):
            time.sleep(0.02)  # until OpenMP's threads have stopped spinning
            work = solver.bare if k % 2 else solver.step
            best[k] = min(best[k], seconds_each(work, solver.finish, budget))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu, gpu or opencl:N")
    parser.add_argument("--alone", action="store_true", help="without the peers, as on a GPU")
    parser.add_argument("--seconds", type=float, default=0.1, help="of each timing")
    options = parser.parse_args()
    # Left to the scheduler, PoCL's threads often share a core.
    os.environ.setdefault("POCL_AFFINITY", "1")
    algo.set_default_device(options.device)
    on_cores = algo.default_device().type == "cpu"
    copied = WORKS[0][2] if on_cores else WORKS[0][3]
    copier = with_ringlet.copier(copied)

    print(algo.default_device().name)
    print("Millions of cells a second; in brackets, without the update of the ghost layers.\n")
    print(
        "| Work | Cells | Ringlet | Copy speed | Share of it | Peer | Its setting | Times as fast |"
    )
    print("|---" * 8 + "|")
    for kind, dtype, on_cpu, on_gpu, numbers in WORKS:
        size = on_cpu if on_cores else on_gpu
        ours = getattr(with_ringlet, kind)(size, dtype)
        answer = checked(
            ours, *((diffused(size), 2e-5) if kind == "stencil" else (sheared(size), 0.01))
        )
        solvers = [ours, ours]
        if on_cores and not options.alone:
            import with_pystencils

            solvers += fastest(getattr(with_pystencils, kind)(size, dtype), answer, options.seconds)
        *times, plain, generated = best_times([*solvers, copier, copier], options.seconds)
        rates = [size**3 / seconds for seconds in times]
        ceiling = 8 * copied**3 / min(plain, generated)
        shares = [rate * numbers * np.dtype(dtype).itemsize / ceiling for rate in rates]
        cells = [f"{'7 points' if kind == 'stencil' else 'D3Q19'}, {dtype}", f"{size}³"]
        cells += [
            f"{rates[0] / 1e6:,.0f} ({rates[1] / 1e6:,.0f})",
            f"{ceiling / 1e9:,.0f} GB/s",
            f"{shares[0]:.0%} ({shares[1]:.0%})",
        ]
        if len(solvers) > 2:
            cells += [f"{rates[2] / 1e6:,.0f} ({rates[3] / 1e6:,.0f})"]
            cells += [f"{solvers[2].setting} ({solvers[3].setting})"]
            cells += [f"{rates[0] / rates[2]:.2f} ({rates[1] / rates[3]:.2f})"]
        print(f"| {' | '.join(cells + [''] * (8 - len(cells)))} |", flush=True)
    print("\nAll answers agree.")


if __name__ == "__main__":
    main()
