"""Copies the shared libraries that some binaries need to a folder beside them.

auditwheel does the same, but trusts every system to have X11, expat and zlib. Cairo links them, and
containers and compute nodes often lack them.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# A process can hold only one C and C++ runtime, and OpenCL drivers need the system's.
RUNTIME = re.compile(
    r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|anl|gcc_s|stdc\+\+|atomic))\.so"
)
# MPI must be the machine's own: the one that belongs to its launcher and knows its network.
MPI = re.compile(r"libmpi\w*\.so")


def loaded_libraries(binary: Path) -> dict[str, Path]:
    """The file behind each name that the binary loads, directly or not."""
    listing = subprocess.check_output(["ldd", binary], text=True)
    if absent := re.findall(r"(\S+) => not found", listing):
        sys.exit(f"cannot bundle {', '.join(absent)}; name the folder in LD_LIBRARY_PATH")
    found = re.findall(r"(\S+) => (.+) \(0x", listing)
    return {name: Path(path).resolve() for name, path in found if not RUNTIME.match(name)}


def needed_libraries(binary: Path) -> dict[str, Path]:
    """The same without what only MPI loads."""
    loaded = loaded_libraries(binary)
    needed: dict[str, Path] = {}
    waiting = [binary]
    while waiting:
        for name in patchelf(waiting.pop(), "--print-needed").split():
            if name in loaded and name not in needed:
                needed[name] = loaded[name]
                if not MPI.match(name):
                    waiting.append(loaded[name])
    return needed


def links_mpi(binary: Path) -> bool:
    return any(map(MPI.match, loaded_libraries(binary)))


def private_name(name: str, file: Path) -> str:
    """A name that no other package's copy has. The loader takes equal names to be one library."""
    digest = hashlib.sha256(file.read_bytes()).hexdigest()[:8]
    return name.replace(".so", f"-ringlet-{digest}.so", 1)


def patchelf(file: Path, *options: str) -> str:
    return subprocess.check_output(["patchelf", *options, file], text=True)


def redirect(file: Path, names: dict[str, str], folder: Path, mpi: dict[str, Path]) -> None:
    """Makes a file load the copies in `folder`, and MPI from where it was built against."""
    needed = patchelf(file, "--print-needed").split()
    replacements = [
        word for name in needed if name in names for word in ("--replace-needed", name, names[name])
    ]
    folders = [str(mpi[name].parent) for name in needed if name in mpi]
    patchelf(file, "--remove-rpath")
    if replacements:
        patchelf(file, *replacements)
        folders.insert(0, f"$ORIGIN/{os.path.relpath(folder, file.parent)}")
    if folders:
        patchelf(file, "--force-rpath", "--set-rpath", ":".join(folders))


def bundle_libraries(binaries: list[Path], folder: Path) -> dict[str, Path]:
    """Returns the original of each copy, by the copy's name."""
    libraries = {name: file for one in binaries for name, file in needed_libraries(one).items()}
    mpi = {name: libraries.pop(name) for name in list(libraries) if MPI.match(name)}
    names = {name: private_name(name, file) for name, file in libraries.items()}
    folder.mkdir()
    for name, file in libraries.items():
        copy = folder / names[name]
        shutil.copyfile(file, copy)
        patchelf(copy, "--set-soname", copy.name)
        redirect(copy, names, folder, mpi)
    for binary in binaries:
        redirect(binary, names, folder, mpi)
    return {names[name]: file for name, file in libraries.items()}
