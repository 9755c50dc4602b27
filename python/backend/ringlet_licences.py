"""Gathers the licences of all third-party code in a wheel, from the packages that it came from."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

# Header-only libraries leave no file of their own in the wheel.
COMPILED_IN = {
    "CLI11": Path("/usr/include/CLI/CLI.hpp"),
    "nlohmann-json": Path("/usr/include/nlohmann/json.hpp"),
}
# The optional viewer's, which a build uses wherever it is installed.
COMPILED_IN_IF_PRESENT = {"GLM": Path("/usr/include/glm/glm.hpp")}
COMMON_LICENCES = Path("/usr/share/common-licenses")


def dpkg_query(*words: str) -> str:
    if not shutil.which("dpkg-query"):
        return ""
    return subprocess.run(["dpkg-query", *words], capture_output=True, text=True).stdout


def owners(files: list[Path]) -> dict[Path, str]:
    """The Debian package of each file that has one."""
    # dpkg still lists some of /usr/lib under /lib.
    spellings = {
        name: file for file in files for name in (str(file), str(file).removeprefix("/usr"))
    }
    found = re.findall(r"^([^\s,]+): (/.*)$", dpkg_query("--search", *spellings), re.MULTILINE)
    return {spellings[name]: package for package, name in found}


def copy_debian_licence(package: str, folder: Path) -> str | None:
    """Returns the name of the copy, if the package's documentation is installed."""
    name = package.partition(":")[0]
    original = Path("/usr/share/doc", name, "copyright")
    if not original.is_file():
        return None
    shutil.copyfile(original, folder / f"{name}.txt")
    # Debian's files only refer to the long licences.
    for cited in re.findall(r"common-licenses/([\w.-]*\w)", original.read_text(errors="replace")):
        if (COMMON_LICENCES / cited).is_file():
            shutil.copyfile(COMMON_LICENCES / cited, folder / "common-licenses" / cited)
    return f"{name}.txt"


def copy_nanobind_licence(folder: Path) -> str:
    """Returns its row of the index."""
    nanobind = importlib.metadata.distribution("nanobind")
    files = [file for file in nanobind.files or [] if file.name.startswith("LICENSE")]
    # The header of its hash map begins with that library's licence.
    header = Path(str(nanobind.locate_file("nanobind/ext/robin_map/include/tsl/robin_map.h")))
    texts = [file.read_text() for file in files]
    if header.is_file():
        texts.append("tsl::robin_map\n" + header.read_text().partition("#ifndef")[0])
    (folder / "nanobind.txt").write_text("\n".join(texts))
    return f"nanobind\tnanobind {nanobind.version}\tnanobind.txt"


def write_licences(libraries: dict[str, Path], folder: Path) -> None:
    """Fills a folder with licence texts and an index. `libraries` gives each copy's original."""
    (folder / "common-licenses").mkdir(parents=True)
    parts = libraries | COMPILED_IN
    parts |= {name: file for name, file in COMPILED_IN_IF_PRESENT.items() if file.is_file()}
    packages = owners(list(parts.values()))
    rows = ["part\tsource package\tlicence", copy_nanobind_licence(folder)]
    for part, file in sorted(parts.items()):
        package = packages.get(file)
        if package and (text := copy_debian_licence(package, folder)):
            source = dpkg_query("--show", "-f${source:Package} ${source:Version}", package)
            rows.append(f"{part}\t{source}\t{text}")
        else:
            print(f"warning: add the licence of {part} before sharing the wheel", file=sys.stderr)
            rows.append(f"{part}\tunknown\tunknown")
    (folder / "index.tsv").write_text("\n".join(rows) + "\n")
