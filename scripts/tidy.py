"""Runs clang-tidy on C++ files, with two savings.

A file that has passed in the same state is skipped. Its state is its text, every header it
includes, its flags, the configuration and clang-tidy's version. A pass leaves a stamp named after
a hash of these in ~/.cache/ringlet-tidy, which checkouts at different paths share.

Most of clang-tidy's time goes into system headers, so files that the build compiles as one are
checked as one too.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ringlet-tidy"
TIDY = ["clang-tidy", "--quiet", f"--config-file={CONFIG}"]


@dataclass(frozen=True)
class Unit:
    """A source file and how it is compiled."""

    file: Path
    compiled_as: Path
    compiler: str
    flags: tuple[str, ...]


def read_units(build: Path) -> dict[Path, Unit]:
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *arguments = shlex.split(entry["command"])
        file = Path(entry["file"])
        flags = tuple(arguments[: arguments.index("-o")])
        # CMake joins sources in a .cxx file that includes them.
        joined = re.findall(r'#include "(.*)"', file.read_text()) if file.suffix == ".cxx" else []
        for source in map(Path, joined or [file]):
            units[source.resolve()] = Unit(source, file, compiler, flags)
    return units


@functools.cache
def content_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def stamp_of(unit: Unit, version: str) -> Path:
    rule = subprocess.check_output([unit.compiler, *unit.flags, "-M", unit.file], text=True)
    inputs = [str(CONFIG), *shlex.split(rule.replace("\\\n", " "))[1:]]
    state = [version, *TIDY, *unit.flags, *(f"{path} {content_hash(path)}" for path in inputs)]
    return STAMPS / hashlib.sha256("\n".join(state).replace(str(ROOT), "").encode()).hexdigest()


def passing(batch: list[Unit]) -> list[Unit]:
    """The batch if it passes. Otherwise prints the findings."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.writelines(f'#include "{unit.file}"  // NOLINT\n' for unit in batch)
        joined.flush()
        file = joined.name if len(batch) > 1 else batch[0].file
        command = [*TIDY, str(file), "--", *batch[0].flags, "-Wno-unknown-warning-option"]
        if len(batch) > 1:
            command.append("-Wno-shadow")  # Clang would count the other files' private names.
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return batch
    print(f"{result.stdout}{result.stderr}clang-tidy ended with {result.returncode}", flush=True)
    return []


def batches(units: list[Unit]) -> list[list[Unit]]:
    joined = defaultdict(list)
    for unit in units:
        joined[unit.compiled_as].append(unit)
    return sorted(joined.values(), key=len, reverse=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()

    known = read_units(options.build)
    files = sorted(file.resolve() for file in options.files)
    if unbuilt := [str(file) for file in files if file not in known]:
        sys.exit(f"no target builds {', '.join(unbuilt)}")
    units = [known[file] for file in files]
    about = subprocess.check_output([TIDY[0], "--version"], text=True)
    version = "".join(line for line in about.splitlines() if "Host CPU" not in line)
    STAMPS.mkdir(parents=True, exist_ok=True)

    with ThreadPoolExecutor(options.jobs) as pool:
        stamps = dict(zip(units, pool.map(lambda u: stamp_of(u, version), units), strict=True))
        changed = [unit for unit in units if not stamps[unit].exists()]
        for cleared in pool.map(passing, batches(changed)):
            for unit in cleared:
                stamps[unit].touch()
    failed = sum(not stamps[unit].exists() for unit in changed)
    print(f"{len(units) - len(changed)} unchanged, {len(changed) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} failed on {error.cmd[-1]}")
