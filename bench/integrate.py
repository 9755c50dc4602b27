"""Times frames in memory, and a process from its start to its first pattern, beside pyFAI."""

import json
import os
import sys
from pathlib import Path

import numpy as np
from harness import (
    BINS,
    CORES,
    HERE,
    POLARIZATION,
    Array,
    Bench,
    Patterns,
    Record,
    RunError,
    benchmark,
    deviation,
    duration,
    figure,
    make_parser,
    median_run,
    megabytes,
    print_head,
    print_row,
    read_patterns,
    run,
)
from peers import Peer, Setting, Work, environment_for, fastest, try_settings, version_of

SHAPE = (2162, 2068)
ALGORITHMS = ["csc", "csr", "lut", "histogram"]
PEERS = ["pyfai", "pyfai-per-core", "pyfai-opencl", "pyfai-resident", "pyfai-start"]


def frame_peers(bench: Bench) -> dict[str, Peer]:
    methods = [f"{algorithm} cython" for algorithm in ALGORITHMS] + ["csc python", "csr python"]
    obstacle = "" if bench.opencl else "no OpenCL device"
    on_device = ["csr opencl", "lut opencl"]
    return {
        "pyfai": Peer("pyFAI", "pyFAI", [Setting("pyfai", method) for method in methods]),
        "pyfai-per-core": Peer(
            "pyFAI, a process per core",
            "pyFAI",
            [Setting("pyfai", method, CORES) for method in methods[:2]],
        ),
        "pyfai-opencl": Peer(
            "pyFAI on OpenCL, frames in host memory",
            "pyFAI",
            [Setting("opencl", method) for method in on_device],
            obstacle,
        ),
        "pyfai-resident": Peer(
            "pyFAI on OpenCL, frames on the device",
            "pyFAI",
            [Setting("opencl", "csr opencl", resident=True)],
            obstacle,
        ),
    }


def time_python(bench: Bench, answer: Patterns, usable: Array) -> Record:
    folder = bench.folder
    files = [folder / "frames.npy", folder / "reference.poni"]
    output = folder / "python.npy"
    search_path = [str(bench.flags.programs.resolve() / "python"), *sys.path]
    command = [sys.executable, HERE / "from_python.py", *files, bench.flags.device, output]
    times: Record = json.loads(run(command, {"PYTHONPATH": os.pathsep.join(search_path)}).output)
    for intensity, sigma in np.load(output):
        bench.check("Python", deviation(answer, Patterns(answer.q, intensity, sigma), usable))
    return times


def time_ringlet(bench: Bench) -> tuple[Record, Work]:
    folder = bench.folder
    times = json.loads(run([bench.program("bench_integrate"), bench.flags.device, folder]).output)
    frames = np.fromfile(folder / "frames.uint16", np.uint16).reshape(-1, *SHAPE)
    np.save(folder / "frames.npy", frames)
    np.save(folder / "frame.npy", frames[0])
    poni = folder / "reference.poni"
    usable = bench.usable_bins(folder / "frame.npy", poni)
    values = np.fromfile(folder / "patterns.float64").reshape(-1, 2, BINS)
    answer = Patterns(read_patterns(folder / "counts.nxs").q, values[:, 0], values[:, 1])
    times |= time_python(bench, answer, usable)

    print_head(
        f"Ringlet on {bench.record['machine']}. The ceiling is the time to read a frame once.",
        "Frames",
        "Per frame",
        "Ceiling",
        "Times the ceiling",
        "Share of the ceiling",
    )
    for title, key, ceiling in [
        ("A batch in host memory", "batch", "host_read"),
        ("One at a time in host memory", "single", "host_read"),
        ("A batch on the device", "resident", "device_read"),
        ("From Python, a stack", "python_batch", "host_read"),
        ("From Python, one at a time", "python_single", "host_read"),
        ("The same with a mask and a flat", "python_images", "host_read"),
    ]:
        if key in times:
            ours, least = times[key], times[ceiling]
            print_row(
                title, duration(ours), duration(least), figure(ours / least), f"{least / ours:.0%}"
            )
    bench.report("ringlet", times)
    return times, Work(folder / "frames.npy", poni, {"bbox": answer}, usable)


def compare_frames(bench: Bench, times: Record, work: Work) -> None:
    peers = {key: peer for key, peer in frame_peers(bench).items() if key in bench.flags.peers}
    if not peers:
        return
    results: dict[str, list[Record]] = {key: [] for key in peers}
    print_head("Every setting tried:", "Peer", "Setting", "Per frame", "Answer")
    for key, peer in peers.items():
        for result in try_settings(bench, peer, work):
            time = "" if "problem" in result else duration(1 / result["steady_rate"])
            answer = result.get("problem") or result["answer"]
            print_row(peer.title, result["setting"], time, answer)
            results[key].append(result)
            bench.report("peers", results)

    print_head(
        f"pyFAI {version_of('pyFAI')} at its best, and how many times as fast Ringlet is:",
        "Peer",
        "Setting",
        "Per frame",
        "Batches",
        "Single frames",
        "Stacks from Python",
        "Single frames from Python",
    )
    for key, peer in peers.items():
        best = fastest(results[key], "steady_rate")
        if best is None:
            print_row(peer.title, "no result; see above", *[""] * 5)
            continue
        theirs = 1 / best["steady_rate"]
        if key == "pyfai-resident" and "resident" in times:
            ratios = [figure(theirs / times["resident"]), "", "", ""]
        else:
            ways = ["batch", "single", "python_batch", "python_single"]
            ratios = [figure(theirs / times[way]) for way in ways]
        print_row(peer.title, best["setting"], duration(theirs), *ratios)


def read_text(path: Path) -> Patterns:
    q, intensity, sigma = np.loadtxt(path).T
    return Patterns(q, intensity[None], sigma[None])


def compare_starts(bench: Bench, work: Work) -> None:
    frame, output = bench.folder / "frame.npy", bench.folder / "first.xye"
    repeats = range(bench.flags.repeats)
    ours = median_run(bench.integrate(frame, work.poni, output) for _ in repeats)
    answer = read_text(output)
    print_head(
        "From the start of a process to the pattern of one frame file, on the processor:",
        "Program",
        "Time",
        "Times Ringlet's",
        "Peak memory",
        "Times Ringlet's",
        "Answer",
    )
    print_row("Ringlet", duration(ours.seconds), "", megabytes(ours.peak_bytes), "", "")
    results: Record = {"ringlet": {"seconds": ours.seconds, "peak_bytes": ours.peak_bytes}}
    environment = environment_for(Setting("pyfai"))
    for algorithm in ALGORITHMS:
        name = f"pyFAI, {algorithm}"
        script = [sys.executable, HERE / "first_pattern.py"]
        command = [*script, frame, work.poni, output, algorithm, BINS, POLARIZATION]
        try:
            theirs = median_run(run(command, environment, bench.flags.peer_limit) for _ in repeats)
        except RunError as error:
            problem = f"{'failed' if version_of('pyFAI') else 'absent'}: {error}"
            results[name] = {"problem": problem}
            print_row(name, "", "", "", "", problem)
            continue
        results[name] = {"seconds": theirs.seconds, "peak_bytes": theirs.peak_bytes}
        print_row(
            name,
            duration(theirs.seconds),
            figure(theirs.seconds / ours.seconds),
            megabytes(theirs.peak_bytes),
            figure(theirs.peak_bytes / ours.peak_bytes),
            bench.check(name, deviation(answer, read_text(output), work.usable)),
        )
    bench.report("start", results)


def main() -> None:
    with benchmark(make_parser(__doc__, PEERS).parse_args()) as bench:
        times, work = time_ringlet(bench)
        compare_frames(bench, times, work)
        if "pyfai-start" in bench.flags.peers:
            compare_starts(bench, work)
        if not bench.flags.peers:
            print("\nNo peer was chosen, so the answers are unchecked.")


if __name__ == "__main__":
    main()
