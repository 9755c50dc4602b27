"""Runs clang-tidy on C++ files, with three savings.

Files that the build compiles as one are checked as one too.

A unit that has passed in the same state is skipped. Its state is its text, every header it
includes, its flags, the configuration and clang-tidy's version. A pass leaves a stamp named after
a hash of these in ~/.cache/ringlet-tidy, which checkouts at different paths share.

Version 22 is preferred. It looks for nothing in system headers, so it gains from precompiling them.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / ".clang-tidy"
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ringlet-tidy"
CLANG = shutil.which("clang-tidy-22") and shutil.which("clang++-22")
TIDY = ["clang-tidy-22" if CLANG else "clang-tidy", "--quiet", f"--config-file={CONFIG}"]
# The others only steer GCC's code, and would not suit one precompiled header.
PARSING_FLAG = re.compile(r"(?:-isystem|-[DIUW]|-std=).*")
# Clang reports what libstdc++ 12's own stable_sort calls as deprecated.
LEFT_TO_GCC = ["-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]


@dataclass(frozen=True)
class Unit:
    """Sources that are compiled as one, and how."""

    sources: tuple[Path, ...]
    file: Path
    compiler: str
    flags: tuple[str, ...]


def read_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *words = shlex.split(entry["command"].replace(" -isystem ", " -isystem"))
        file = Path(entry["file"])
        # CMake joins sources in a .cxx file that includes them.
        joined = re.findall(r'#include "(.*)"', file.read_text()) if file.suffix == ".cxx" else []
        sources = tuple(Path(source).resolve() for source in joined or [file])
        units.append(Unit(sources, file, compiler, tuple(filter(PARSING_FLAG.match, words))))
    return units


@functools.cache
def content_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def stamp_of(unit: Unit, version: str) -> Path:
    rule = subprocess.check_output([unit.compiler, *unit.flags, "-M", unit.file], text=True)
    headers = shlex.split(rule.replace("\\\n", " "))[2:]
    inputs = [str(CONFIG), *map(str, unit.sources), *headers]
    state = [version, *TIDY, *unit.flags, *(f"{path} {content_hash(path)}" for path in inputs)]
    return STAMPS / hashlib.sha256("\n".join(state).replace(str(ROOT), "").encode()).hexdigest()


def precompile(units: list[Unit], folder: str) -> list[str]:
    """Makes Clang's version of the build's precompiled header, and returns the flags to use it."""
    makers = [unit for unit in units if unit.file.name == "cmake_pch.hxx.cxx"]
    if not CLANG or not makers:
        return []
    header, result = makers[0].file.with_suffix(""), f"{folder}/headers.pch"
    flags = [*makers[0].flags, "-fpch-instantiate-templates", "-xc++-header", "-w"]
    subprocess.run([CLANG, *flags, "-o", result, header], check=True)
    return ["-include-pch", result]


def passes(unit: Unit, extra_flags: list[str]) -> bool:
    """Prints the findings, if there are any."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.writelines(f'#include "{source}"  // NOLINT\n' for source in unit.sources)
        joined.flush()
        file = joined.name if len(unit.sources) > 1 else unit.sources[0]
        command = [*TIDY, str(file), "--", *unit.flags, *extra_flags, *LEFT_TO_GCC]
        if len(unit.sources) > 1:
            command.append("-Wno-shadow")  # Clang would count the other files' private names.
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if status := result.returncode:
        print(f"{result.stdout}{result.stderr}clang-tidy ended with {status}", flush=True)
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("build", type=Path, help="the folder that holds compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()

    known = read_units(options.build)
    files = {file.resolve() for file in options.files}
    if unbuilt := files.difference(*(unit.sources for unit in known)):
        sys.exit(f"no target builds {', '.join(sorted(map(str, unbuilt)))}")
    units = [unit for unit in known if files.intersection(unit.sources)]
    units.sort(key=lambda unit: -len(unit.sources))
    about = subprocess.check_output([TIDY[0], "--version"], text=True)
    version = "".join(line for line in about.splitlines() if "Host CPU" not in line)
    STAMPS.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        stamps = dict(zip(units, pool.map(lambda u: stamp_of(u, version), units), strict=True))
        changed = [unit for unit in units if not stamps[unit].exists()]
        flags = precompile(known, folder) if len(changed) > 2 else []
        results = pool.map(lambda u: passes(u, flags), changed)
        for unit, passed in zip(changed, results, strict=True):
            if passed:
                stamps[unit].touch()
    failed = sum(not stamps[unit].exists() for unit in changed)
    print(f"{len(units) - len(changed)} unchanged, {len(changed) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} failed on {error.cmd[-1]}")
