"""Runs clang-tidy in parallel, except on files that have already passed in the same state.

The state of a file is its text, every header it includes, its compiler flags, the configuration
and clang-tidy's version. A clean pass leaves a stamp named after a hash of these under
~/.cache/ringlet-tidy, which checkouts at different paths share.
"""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ringlet-tidy"
TIDY = ["clang-tidy", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]


@dataclass(frozen=True)
class Unit:
    """One entry of compile_commands.json."""

    file: Path
    directory: Path
    command: str


def read_units(build: Path) -> dict[Path, Unit]:
    entries = json.loads((build / "compile_commands.json").read_text())
    units = (Unit(Path(e["file"]).resolve(), Path(e["directory"]), e["command"]) for e in entries)
    return {unit.file: unit for unit in units}


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def inputs(unit: Unit) -> list[Path]:
    """The file, its headers and the configurations that apply to it."""
    arguments = shlex.split(unit.command)
    output = arguments.index("-o")
    del arguments[output : output + 2]
    rule = subprocess.check_output([*arguments, "-M"], cwd=unit.directory, text=True)
    names = shlex.split(rule.replace("\\\n", " "))[1:]
    configurations = (folder / ".clang-tidy" for folder in unit.file.parents)
    return [unit.directory / name for name in names] + [c for c in configurations if c.exists()]


def stamp_of(unit: Unit, version: str) -> Path:
    state = [version, *TIDY, unit.command, *(f"{p} {content_hash(p)}" for p in inputs(unit))]
    return STAMPS / hashlib.sha256("\n".join(state).replace(str(ROOT), "").encode()).hexdigest()


def check(unit: Unit, build: Path, version: str) -> str:
    """Returns "unchanged", "passed" or "failed", and prints any findings."""
    try:
        stamp = stamp_of(unit, version)
    except subprocess.CalledProcessError:
        return "failed"  # The compiler has said why.
    if stamp.exists():
        return "unchanged"
    command = [*TIDY, "-p", str(build), str(unit.file)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return "failed"
    stamp.touch()
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()

    units = read_units(options.build)
    # The largest first, so that no long file is left to run alone at the end.
    files = sorted((file.resolve() for file in options.files), key=os.path.getsize, reverse=True)
    if unbuilt := [str(file) for file in files if file not in units]:
        sys.exit(f"no target builds {', '.join(unbuilt)}")
    about = subprocess.check_output([TIDY[0], "--version"], text=True)
    version = "".join(line for line in about.splitlines() if "Host CPU" not in line)
    STAMPS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(lambda file: check(units[file], options.build, version), files))
    print(", ".join(f"{outcomes.count(kind)} {kind}" for kind in ("passed", "unchanged", "failed")))
    return int("failed" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
