"""Times the whole command on a scan in the page cache, beside its peers."""

import json
import math
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
from harness import (
    CORES,
    Array,
    Bench,
    Patterns,
    Record,
    Run,
    RunError,
    benchmark,
    deviation,
    duration,
    figure,
    make_parser,
    median_run,
    megabytes,
    positive,
    print_head,
    print_row,
    read_patterns,
    run,
)
from peers import Peer, Setting, Work, fastest, try_settings
from stages import print_stages, stages_of

DISTINCT_FRAMES = 64  # after which bench_reference_scan repeats them
PEERS = ["pyfai", "pyfai-per-core", "pyfai-opencl", "bslz4-to-sparse", "midas", "midas-cuda"]


def scan_peers(bench: Bench) -> dict[str, Peer]:
    methods = ["csc cython", "csr cython"]  # integrate.py shows the others to be slower
    counts = sorted({1, CORES})
    sharing = sorted({1, min(4, CORES), min(8, CORES)})
    opencl = [Setting("opencl", "csr opencl", count, device_decoding=True) for count in sharing]
    opencl.append(Setting("opencl", "csr opencl", CORES if bench.on_gpu else 1))
    has_cuda = bench.on_gpu and bench.opencl is not None and "NVIDIA" in bench.opencl["vendor"]
    spared = "no errors, no check for markers"
    return {
        "pyfai": Peer("pyFAI, one process", "pyFAI", [Setting("pyfai", one) for one in methods]),
        "pyfai-per-core": Peer(
            "pyFAI, a process per core", "pyFAI", [Setting("pyfai", one, CORES) for one in methods]
        ),
        "pyfai-opencl": Peer(
            "pyFAI on OpenCL", "pyFAI", opencl, "" if bench.opencl else "no OpenCL device"
        ),
        "bslz4-to-sparse": Peer(
            "bslz4-to-sparse",
            "bslz4-to-sparse",
            [Setting("bslz4", processes=count) for count in counts],
            easier="no errors",
        ),
        "midas": Peer(
            "midas-integrate",
            "midas-integrate",
            [Setting("midas", "cpu", count) for count in counts],
            split="full",
            easier=spared,
        ),
        "midas-cuda": Peer(
            "midas-integrate on CUDA",
            "midas-integrate",
            [Setting("midas", "cuda", count) for count in counts],
            "" if has_cuda else "the device is not an NVIDIA GPU",
            split="full",
            easier=spared,
        ),
    }


class Scan:
    """The reference work as files, and the command that is timed on it."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.frames: int = bench.flags.frames
        self.master = bench.folder / "scan_master.h5"
        self.poni = bench.folder / "scan.poni"
        self.output = bench.folder / "scan.nxs"
        self._write(1)
        needed = self.sizes["stored"] * self.frames
        if needed > shutil.disk_usage(bench.folder).free:
            raise RunError(f"the scan needs {needed / 1e9:.0f} GB; lower --frames or move --work")
        self._write(self.frames)

    def _write(self, frames: int) -> None:
        flags = self.bench.flags
        program = self.bench.program("bench_reference_scan")
        run([program, self.master, frames, flags.dtype, flags.detector])
        self.files = sorted(self.bench.folder.glob("scan_data_*.h5"))
        with h5py.File(self.master) as file:
            data = file["entry/data/data_000001"]
            raw = math.prod(data.shape[1:]) * data.dtype.itemsize
            self.sizes = {"raw": raw, "stored": data.id.get_storage_size() / len(data)}

    def integrate(self, frames: int, *more: object) -> Run:
        choice = ["--frames", f"0:{frames}", "--device", self.bench.flags.device]
        return self.bench.integrate(self.master, self.poni, self.output, *choice, *more)

    def fully_split(self) -> Patterns:
        path: Path = self.bench.folder / "full.nxs"
        more = ["--frames", "0:8", "--split", "full", "--device", "cpu"]
        self.bench.integrate(self.master, self.poni, path, *more)
        return read_patterns(path)


def phases(timed: Run) -> tuple[float, float]:
    """The seconds up to the first pattern and after it, from the closing line."""
    found = re.search(r"frames? in ([\d.]+) s,.*start-up ([\d.]+) s", timed.errors)
    if found is None:
        raise RunError("ringlet printed no closing line")
    return float(found[2]), float(found[1]) - float(found[2])


def repeats_itself(patterns: Patterns, usable: Array) -> float:
    """A peer may check only the first frames; this carries that check through the whole scan."""
    first = np.arange(len(patterns.intensity)) % DISTINCT_FRAMES
    sigma = None if patterns.sigma is None else patterns.sigma[first]
    return deviation(patterns, Patterns(patterns.q, patterns.intensity[first], sigma), usable)


def time_ringlet(bench: Bench, scan: Scan, usable: Array) -> tuple[Record, Patterns]:
    repeats = range(bench.flags.repeats)
    few = max(1, scan.frames // 4)
    scan.integrate(min(few, DISTINCT_FRAMES))  # fills the kernel cache
    short = median_run(scan.integrate(few) for _ in repeats)
    runs = [scan.integrate(scan.frames) for _ in repeats]
    whole = median_run(runs)
    patterns = read_patterns(scan.output)
    # The difference of two runs leaves out the frames that were under way during start-up.
    extra = phases(whole)[1] - phases(short)[1]
    ours: Record = {
        "seconds": whole.seconds,
        "all_seconds": [one.seconds for one in runs],
        "rate": scan.frames / whole.seconds,
        "startup_seconds": phases(whole)[0],
        "steady_rate": (scan.frames - few) / extra if extra > 0.05 else math.nan,
        "peak_bytes": whole.peak_bytes,
    }
    print_head(
        f"Ringlet on {bench.record['machine']}: {bench.record['work']}, "
        f"{megabytes(scan.sizes['stored'])} a frame.",
        "Whole command",
        "Fastest and slowest",
        "Frames/s",
        "Start-up",
        "Steady frames/s",
        "Peak memory",
        "Repeated frames",
    )
    print_row(
        duration(whole.seconds),
        f"{duration(min(ours['all_seconds']))}, {duration(max(ours['all_seconds']))}",
        figure(ours["rate"]),
        duration(ours["startup_seconds"]),
        figure(ours["steady_rate"]),
        megabytes(whole.peak_bytes),
        bench.check("Ringlet's repeated frames", repeats_itself(patterns, usable)),
    )
    bench.report("ringlet", ours)
    return ours, patterns


def time_stages(bench: Bench, scan: Scan, ours: Record, rates: Record) -> None:
    profile = scan.integrate(scan.frames, "--profile").errors
    stages = stages_of(profile, scan.frames, scan.sizes, rates)
    if stages and not math.isnan(ours["steady_rate"]):
        slowest = max(stages, key=lambda stage: stage.get("ceiling_seconds", 0))
        stages.append(slowest | {"stage": "All, steady", "seconds": 1 / ours["steady_rate"]})
    print_stages(stages)
    bench.report("stages", stages)
    bench.report("profile", profile.splitlines())


def measure_memory(bench: Bench, scan: Scan) -> None:
    print_head("Peak memory for the first frames of the scan:", "Frames", "Peak memory")
    peaks = {}
    for count in bench.flags.memory_at:
        if count > scan.frames:
            print_row(f"{count:,}", "not measured: the scan is shorter")
            continue
        peaks[count] = scan.integrate(count).peak_bytes
        print_row(f"{count:,}", megabytes(peaks[count]))
    bench.report("memory", peaks)


def compare_peers(bench: Bench, scan: Scan, ours: Record, work: Work) -> None:
    peers = {key: peer for key, peer in scan_peers(bench).items() if key in bench.flags.peers}
    results: dict[str, list[Record]] = {key: [] for key in peers}
    print_head(
        f"Every setting tried. A peer stops {bench.flags.peer_seconds:g} s after its start-up. "
        "Its warm-up frame, the search for work-group sizes and MIDAS's map are not counted.",
        "Peer",
        "Setting",
        "Frames",
        "Whole process",
        "Steady frames/s",
        "Answer",
    )
    for key, peer in peers.items():
        for one in try_settings(bench, peer, work):
            if "problem" in one:
                cells = ["", "", "", one["problem"]]
            else:
                rest = (scan.frames - one["frames"]) / one["steady_rate"]
                one["rate"] = scan.frames / (one["seconds"] + rest)
                rate = figure(one["steady_rate"])
                cells = [f"{one['frames']:,}", duration(one["seconds"]), rate, one["answer"]]
            print_row(peer.title, one["setting"], *cells)
            results[key].append(one)
            bench.report("peers", results)

    print_head(
        "Each peer at its best. The frames that it did not reach are added at its steady rate.",
        "Peer",
        "Version",
        "Spared",
        "Frames/s, whole scan",
        "Ringlet, times as fast",
        "Steady frames/s",
        "Ringlet, times as fast",
    )
    for key, peer in peers.items():
        cells = []
        for kind in ("rate", "steady_rate"):
            best = fastest(results[key], kind)
            cells += [figure(best[kind]), figure(ours[kind] / best[kind])] if best else ["none", ""]
        print_row(peer.title, results[key][0]["version"] or "", peer.easier, *cells)


def main() -> None:
    parser = make_parser(__doc__, PEERS)
    add = parser.add_argument
    add("--frames", type=positive, default=2000, help="the scan must fit in memory, 2 MB a frame")
    add("--dtype", choices=["uint16", "uint32"], default="uint16", help="of the pixels")
    add("--detector", default="Eiger2_4M", help="an Eiger model, such as Eiger2_16M")
    add("--memory-at", type=positive, nargs="*", default=[], help="frame counts for peak memory")
    flags = parser.parse_args()
    with benchmark(flags) as bench:
        bench.report("work", f"{flags.frames:,} frames of {flags.detector}, {flags.dtype}")
        scan = Scan(bench)
        ceilings = run([bench.program("bench_ceilings"), flags.device, *scan.files])
        usable = bench.usable_bins(scan.master, scan.poni)
        ours, patterns = time_ringlet(bench, scan, usable)
        time_stages(bench, scan, ours, json.loads(ceilings.output))
        if flags.memory_at:
            measure_memory(bench, scan)
        if flags.peers:
            answers = {"bbox": patterns, "full": scan.fully_split()}
            compare_peers(bench, scan, ours, Work(scan.master, scan.poni, answers, usable))
        else:
            print("\nNo peer was chosen, so the answers are unchecked.")


if __name__ == "__main__":
    main()
