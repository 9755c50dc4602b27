"""Runs clang-tidy on C++ files, with two savings.

A file that has passed in the same state is skipped. Its state is its text, every header it
includes, its flags, the configuration and clang-tidy's version. A pass leaves a stamp named after
a hash of these in ~/.cache/ringlet-tidy, which checkouts at different paths share.

Most of clang-tidy's time goes into system headers, so files with the same flags are checked
together as one translation unit. Only what a file shows when checked alone is reported.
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
BATCH_SIZE = 32
# clang-tidy needs one check, and this one costs nothing.
PARSE_ONLY = "--checks=-*,misc-unused-alias-decls"


@dataclass(frozen=True)
class Unit:
    """A source file and how it is compiled."""

    file: Path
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
            units[source.resolve()] = Unit(source, compiler, flags)
    return units


@functools.cache
def content_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def stamp_of(unit: Unit, version: str) -> Path:
    rule = subprocess.check_output([unit.compiler, *unit.flags, "-M", unit.file], text=True)
    inputs = [str(CONFIG), *shlex.split(rule.replace("\\\n", " "))[1:]]
    state = [version, *TIDY, *unit.flags, *(f"{path} {content_hash(path)}" for path in inputs)]
    return STAMPS / hashlib.sha256("\n".join(state).replace(str(ROOT), "").encode()).hexdigest()


def findings(file: Path, flags: tuple[str, ...], *options: str) -> str:
    """What clang-tidy has against a file; empty if it passes."""
    command = [*TIDY, *options, str(file), "--", *flags, "-Wno-unknown-warning-option"]
    command.append("-ferror-limit=0")
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    return f"{result.stdout}{result.stderr}{file}: clang-tidy ended with {result.returncode}"


def suspects_in(batch: list[Unit], *options: str) -> list[Unit]:
    """The units that are blamed when all are checked as one; all of them if a header is."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.writelines(f'#include "{unit.file}"  // NOLINT\n' for unit in batch)
        joined.flush()
        report = findings(Path(joined.name), batch[0].flags, *options)
    errors = [line for line in report.splitlines() if " error: " in line]
    blamed = [unit for unit in batch if any(line.startswith(f"{unit.file}:") for line in errors)]
    return blamed or (batch if report else [])


def passing(batch: list[Unit]) -> list[Unit]:
    """The units that pass. Prints the findings of the others."""
    if len(batch) <= 1:
        if batch and (report := findings(batch[0].file, batch[0].flags)):
            print(report, flush=True)
            return []
        return batch
    # Files that use the same private name cannot be joined, which parsing alone shows sooner.
    suspects = suspects_in(batch, PARSE_ONLY)
    if rest := [unit for unit in batch if unit not in suspects]:
        suspects += suspects_in(rest)
    cleared = [unit for unit in batch if unit not in suspects]
    if cleared and any(unit in suspects for unit in rest):
        cleared = passing(cleared)  # an error may have hidden their own findings
    elif not cleared:
        half = len(batch) // 2
        return passing(batch[:half]) + passing(batch[half:])
    return cleared + passing(suspects)


def batches(units: list[Unit]) -> list[list[Unit]]:
    alike = defaultdict(list)
    for unit in units:
        # A Highway source includes itself once for each instruction set, so it has to be alone.
        alone = "foreach_target.h" in unit.file.read_text()
        alike[unit if alone else unit.flags].append(unit)
    groups = [g[i : i + BATCH_SIZE] for g in alike.values() for i in range(0, len(g), BATCH_SIZE)]
    return sorted(groups, key=len, reverse=True)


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
