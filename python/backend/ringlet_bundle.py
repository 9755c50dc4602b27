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


def needed_libraries(binary: Path) -> dict[str, Path]:
    """The file behind each name that the binary loads, directly or not."""
    listing = subprocess.check_output(["ldd", binary], text=True)
    if absent := re.findall(r"(\S+) => not found", listing):
        sys.exit(f"cannot bundle {', '.join(absent)}; name the folder in LD_LIBRARY_PATH")
    found = re.findall(r"(\S+) => (.+) \(0x", listing)
    return {name: Path(path).resolve() for name, path in found if not RUNTIME.match(name)}


def private_name(name: str, file: Path) -> str:
    """A name that no other package's copy has. The loader takes equal names to be one library."""
    digest = hashlib.sha256(file.read_bytes()).hexdigest()[:8]
    return name.replace(".so", f"-ringlet-{digest}.so", 1)


def patchelf(file: Path, *options: str) -> str:
    return subprocess.check_output(["patchelf", *options, file], text=True)


def redirect(file: Path, names: dict[str, str], folder: Path) -> None:
    """Makes a file load the copies in `folder`."""
    replacements = [
        word
        for name in patchelf(file, "--print-needed").split()
        if name in names
        for word in ("--replace-needed", name, names[name])
    ]
    patchelf(file, "--remove-rpath")
    if replacements:
        patchelf(file, *replacements)
        way = os.path.relpath(folder, file.parent)
        patchelf(file, "--force-rpath", "--set-rpath", f"$ORIGIN/{way}")


def bundle_libraries(binaries: list[Path], folder: Path) -> dict[str, Path]:
    """Returns the original of each copy, by the copy's name."""
    libraries = {name: file for one in binaries for name, file in needed_libraries(one).items()}
    names = {name: private_name(name, file) for name, file in libraries.items()}
    folder.mkdir()
    for name, file in libraries.items():
        copy = folder / names[name]
        shutil.copyfile(file, copy)
        patchelf(copy, "--set-soname", copy.name)
        redirect(copy, names, folder)
    for binary in binaries:
        redirect(binary, names, folder)
    return {names[name]: file for name, file in libraries.items()}
