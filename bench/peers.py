"""The peers, the settings that are tried for each, and running one of them."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from importlib import metadata
from pathlib import Path

import h5py
from harness import (
    CORES,
    HERE,
    Array,
    Bench,
    Patterns,
    Record,
    RunError,
    deviation,
    read_patterns,
    run,
)


@dataclass(frozen=True)
class Setting:
    """One way to run a peer."""

    engine: str  # a key of engines.ENGINES
    method: str = ""
    processes: int = 1
    resident: bool = False  # frames start on the device
    device_decoding: bool = False
    tuning: dict[str, int] = field(default_factory=dict)  # searched for, where it is not given

    def __str__(self) -> str:
        words = [
            self.method,
            f"{self.processes} processes" if self.processes > 1 else "1 process",
            "silx's decoder" if self.device_decoding else "",
            *(f"{name} {value}" for name, value in self.tuning.items()),
        ]
        return ", ".join(word for word in words if word)


@dataclass(frozen=True)
class Peer:
    title: str
    package: str
    settings: list[Setting]
    obstacle: str = ""  # why it cannot run on this machine
    split: str = "bbox"
    easier: str = ""  # what it is spared


@dataclass(frozen=True)
class Work:
    """The frames, and Ringlet's answer for each way of splitting pixels."""

    frames: Path
    poni: Path
    answers: dict[str, Patterns]
    usable: Array


def version_of(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def environment_for(setting: Setting) -> dict[str, str]:
    threads = str(max(1, CORES // setting.processes))
    names = ["OMP", "MKL", "OPENBLAS", "NUMEXPR"]
    environment = {f"{name}_NUM_THREADS": threads for name in names}
    environment["PYTHONDONTWRITEBYTECODE"] = ""  # compiling its modules is no part of its work
    if setting.engine != "opencl":
        environment["PYFAI_OPENCL"] = "0"  # spares it the search for devices
    return environment


def try_settings(bench: Bench, peer: Peer, work: Work) -> Iterator[Record]:
    """A result for each setting, or a `problem` in its place."""
    version = version_of(peer.package)
    common = {"peer": peer.title, "version": version, "easier": peer.easier}
    if version is None or peer.obstacle:
        reason = peer.obstacle or f"{peer.package} is not installed"
        yield common | {"setting": "", "problem": f"absent: {reason}"}
        return
    # What a process finds while it has the device to itself serves the later settings.
    tunings: dict[tuple[str, bool], dict[str, int]] = {}
    for setting in peer.settings:
        key = (setting.method, setting.device_decoding)
        try:
            result = _run_setting(bench, peer, replace(setting, tuning=tunings.get(key, {})), work)
        except RunError as error:
            yield common | {"setting": str(setting), "problem": f"failed: {error}"}
            continue
        tunings[key] = result.pop("tuning")
        label = str(replace(setting, tuning=tunings[key]))
        answer = bench.check(f"{peer.title}, {label}", result["deviation"])
        yield common | result | {"setting": label, "answer": answer}


def _run_setting(bench: Bench, peer: Peer, setting: Setting, work: Work) -> Record:
    output = bench.folder / "peer.h5"
    job = {
        "setting": asdict(setting),
        "frames": str(work.frames),
        "poni": str(work.poni),
        "output": str(output),
        "seconds": bench.flags.peer_seconds,
        "opencl": bench.opencl,
        "q": work.answers[peer.split].q[[0, -1]].tolist(),
    }
    command = [sys.executable, HERE / "run_peer.py", json.dumps(job)]
    process = run(command, environment_for(setting), bench.flags.peer_limit)
    result: Record = json.loads(process.output.strip().splitlines()[-1])
    theirs = read_patterns(output)
    usable = work.usable
    with h5py.File(output) as file:
        if "comparable" in file:
            comparable = file["comparable"][()]
            theirs.intensity = theirs.intensity[: len(comparable)]
            usable = usable & comparable
    return result | {
        "seconds": process.seconds - result.pop("uncounted_seconds"),
        "deviation": deviation(work.answers[peer.split], theirs, usable, peer.split),
    }


def fastest(results: list[Record], key: str) -> Record | None:
    """Of the settings that ran and gave the right answer, the one with the highest `key`."""
    right = [one for one in results if "problem" not in one and one["deviation"] <= 1]
    return max(right, key=lambda one: one[key], default=None)
