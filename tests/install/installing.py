"""What the tests of the ways to install share."""

import os
import re
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
LAYERS = sorted(folder.name for folder in (ROOT / "include/ringlet").iterdir())
VERSION = re.findall(r"ringlet VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]


def call(*words: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    """Runs a command that nothing leads back to the checkout. Both outputs are in `stdout`."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "HDF5_PLUGIN_PATH")}
    return subprocess.run(
        words,
        env=inherited | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1800,
    )


def run(*words: str | Path, **variables: str) -> str:
    result = call(*words, **variables)
    assert result.returncode == 0, result.stdout
    return result.stdout


def refusal(*words: str | Path, **variables: str) -> str:
    """What a failing command prints, without the line breaks that CMake adds."""
    result = call(*words, **variables)
    assert result.returncode != 0, result.stdout
    return " ".join(result.stdout.split())


def configure(source: Path, prefix: Path, *options: str) -> list[str | Path]:
    """The command that configures a user's project into the folder `out`."""
    return ["cmake", "-GNinja", "-S", source, "-Bout", f"-DCMAKE_PREFIX_PATH={prefix}", *options]


def run_the_manuals_project(prefix: Path) -> list[float]:
    """Builds examples/integrate.cpp as docs/install.md says, and returns the pattern it prints."""
    (project,) = re.findall(r"```cmake\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.S)
    Path("CMakeLists.txt").write_text(project)
    shutil.copy(ROOT / "examples/integrate.cpp", ".")
    run(*configure(Path(), prefix))
    assert f"ringlet_DIR:PATH={prefix}/" in Path("out/CMakeCache.txt").read_text()
    run("cmake", "--build", "out")
    return [float(line.split()[1]) for line in run("out/integrate").splitlines()]
