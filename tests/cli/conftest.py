import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from long_scan import FRAMES, data_of, integrate, run
from support import PROGRAM, devices


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Every test works in a folder of its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def scan(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    folder = tmp_path_factory.mktemp("scan")
    options = f"--detector Pilatus100k --frames {FRAMES} --distinct-frames 7 -o scan_master.h5"
    run([PROGRAM, "simulate", *options.split()], cwd=folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def unbroken(scan: Path) -> tuple[dict[str, bytes], float]:
    """The data of a whole run, and the seconds that it took."""
    start = time.monotonic()
    run(integrate(scan, scan / "whole.nxs"))
    return data_of(scan / "whole.nxs"), time.monotonic() - start


@pytest.fixture
def output(tmp_path: Path) -> Path:
    return tmp_path / "out.nxs"


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A test that takes `device` runs on the native engine and on every OpenCL device."""
    own = any("device" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "device" in metafunc.fixturenames and not own:
        metafunc.parametrize("device", devices())
