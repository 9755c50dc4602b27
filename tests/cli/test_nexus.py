"""The NeXus output of `ringlet integrate`, read by other programs and interrupted."""

import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("RINGLET_PROGRAM", ROOT / "build/release/ringlet")).resolve()
FRAMES = 3000

Outcome = subprocess.CompletedProcess[str]


def run(command: list[str], status: int = 0, **options: Any) -> Outcome:
    outcome = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert outcome.returncode == status, outcome.stderr
    return outcome


def integrate(scan: Path, output: Path, options: str = "") -> list[str]:
    inputs = [str(scan / "scan_master.h5"), "--poni", str(scan / "scan.poni")]
    fixed = ["--bins", "200", "--errors", "poisson", "--device", "cpu"]
    return [str(PROGRAM), "integrate", *inputs, *fixed, "-o", str(output), *options.split()]


def data_of(path: Path) -> dict[str, bytes]:
    with h5py.File(path) as file:
        assert file["entry/reduction/progress/complete"][()]
        groups = [file["entry/data"], file["entry/frames"]]
        return {item.name: item[()].tobytes() for group in groups for item in group.values()}


def stored_rows(partial: Path) -> int:
    if not partial.exists() or partial.stat().st_size == 0:
        return 0
    with h5py.File(partial) as file:
        progress = file["entry/reduction/progress"]
        rows = int(progress["rows"][0])
        assert rows == FRAMES or not progress["complete"][()]
        return rows


def wait_for(process: "subprocess.Popen[bytes]", condition: Callable[[], bool]) -> None:
    while process.poll() is None and not condition():
        time.sleep(0.0005)


@contextmanager
def unreadable_frame(path: Path) -> Iterator[None]:
    """Damages a data file's first frame for a while, as a passing fault of the storage would."""
    with h5py.File(path) as file:
        offset = file["entry/data/data"].id.get_chunk_info(0).byte_offset
    status = path.stat()

    def flip() -> None:
        with path.open("r+b") as file:
            byte = os.pread(file.fileno(), 1, offset)[0]
            os.pwrite(file.fileno(), bytes([byte ^ 0xFF]), offset)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    flip()
    try:
        yield
    finally:
        flip()


@pytest.fixture(scope="module")
def scan(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    folder = tmp_path_factory.mktemp("scan")
    options = f"--detector Pilatus100k --frames {FRAMES} --distinct-frames 7 -o scan_master.h5"
    run([str(PROGRAM), "simulate", *options.split()], cwd=folder)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def unbroken(scan: Path) -> tuple[dict[str, bytes], float]:
    """The data of a whole run, and the seconds that it took."""
    start = time.monotonic()
    run(integrate(scan, scan / "whole.nxs"))
    return data_of(scan / "whole.nxs"), time.monotonic() - start


@pytest.fixture
def output(tmp_path: Path) -> Path:
    return tmp_path / "out.nxs"


@pytest.mark.parametrize(("precision", "dtype"), [("single", "f4"), ("double", "f8")])
def test_rows_match_text_and_sums(scan: Path, output: Path, precision: str, dtype: str) -> None:
    text = output.with_suffix(".xye")
    run(integrate(scan, output, f"--frames 2:12:3 --save-sums --precision {precision}"))
    run(integrate(scan, text, f"--frames 8:9 --precision {precision}"))
    with h5py.File(output) as file:
        data, sums = file["entry/data"], file["entry/sums"]
        assert (data["I"].shape, data["I"].dtype) == ((4, 200), dtype)
        assert list(file["entry/frames/number"]) == [2, 5, 8, 11]
        stored = np.transpose([data["radial_axis"], data["I"][2], data["I_errors"][2]])
        np.testing.assert_allclose(stored, np.loadtxt(text), rtol=2e-7)
        below = np.where(sums["count"][()] > 0, sums["normalization"], np.nan)
        np.testing.assert_array_equal(data["I"], (sums["signal"] / below).astype(dtype))
        errors = np.sqrt(sums["variance"]) / below
        np.testing.assert_array_equal(data["I_errors"], errors.astype(dtype))


def test_file_holds_enough_to_repeat_the_run(scan: Path, output: Path, tmp_path: Path) -> None:
    mask = np.zeros((195, 487), np.int32)
    mask[20:90, 100:300] = -3
    np.save(tmp_path / "mask.npy", mask)
    run(integrate(scan, output, "--frames 0:3 --unit 2th_deg --mask mask.npy"), cwd=tmp_path)
    with h5py.File(output) as file:
        record = file["entry/reduction/input"]
        np.testing.assert_array_equal(record["mask"], mask != 0)
        assert b"--mask mask.npy" in record["command"][()]
        (tmp_path / "again.poni").write_bytes(record["poni"][()])
        options = json.loads(record["options"][()])
        again = [str(PROGRAM), "integrate", *record["files"].asstr(), "--poni", "again.poni"]
        again += [f"--{key}={options[key]}" for key in ("unit", "bins", "errors", "split")]
        again += ["--device", record["device"].asstr()[()], "--frames", "0:3", "-o", "again.nxs"]
    run([*again, "--mask", "out.nxs::/entry/reduction/input/mask"], cwd=tmp_path)
    assert data_of(tmp_path / "again.nxs") == data_of(output)


@pytest.mark.parametrize("unit", ["q_A^-1", "2th_deg"])
def test_validates_as_nxazint1d(scan: Path, output: Path, unit: str) -> None:
    pytest.importorskip("nexusformat")
    run(integrate(scan, output, f"--frames 0:3 --save-sums --unit {unit}"))
    validate = [sys.executable, "-m", "nexusformat.scripts.nxvalidate", "-w", str(output)]
    outcome = run(validate)
    report = outcome.stdout + outcome.stderr
    for part in ("Definition: NXazint1d", "number of warnings: 0", "number of errors: 0"):
        assert part in report, report


@pytest.mark.parametrize(("unit", "name"), [("q_nm^-1", "q"), ("r_mm", "r")])
def test_silx_finds_the_default_plot(scan: Path, output: Path, unit: str, name: str) -> None:
    nxdata = pytest.importorskip("silx.io.nxdata")
    run(integrate(scan, output, f"--frames 0:3 --unit {unit}"))
    with h5py.File(output) as file:
        plot = nxdata.get_default(file)
        assert plot.is_valid and plot.is_curve
        assert plot.signal.shape == plot.errors.shape == (3, 200)
        assert plot.axes_names == [None, name]
        assert ("definition" in file["entry"]) == (name == "q")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_interrupted_runs_resume_to_the_same_bits(
    scan: Path, unbroken: tuple[dict[str, bytes], float], output: Path, how: signal.Signals
) -> None:
    whole, seconds = unbroken
    partial = Path(f"{output}.partial")
    moments = random.Random(int(how))
    history = [0]
    for attempt in range(8):
        process = subprocess.Popen(integrate(scan, output, "--resume"), stderr=subprocess.DEVNULL)
        if attempt == 0:
            wait_for(process, partial.exists)
        else:
            time.sleep(moments.uniform(0, seconds / 3))
        process.send_signal(how)
        status = process.wait(timeout=120)
        if output.exists():
            break
        assert status != 0
        history.append(stored_rows(partial))
    assert len(history) > 1 and history == sorted(history)
    run(integrate(scan, output, "--resume"))
    assert data_of(output) == whole
    assert os.listdir(output.parent) == [output.name]


def test_resume_keeps_stored_rows_and_refuses_another_run(
    scan: Path, unbroken: tuple[dict[str, bytes], float], output: Path
) -> None:
    partial = Path(f"{output}.partial")
    with unreadable_frame(scan / "scan_data_000002.h5"):
        run(integrate(scan, output), status=1)
    assert not output.exists() and 0 < stored_rows(partial) <= 1000

    message = run(integrate(scan, output), status=1).stderr
    assert "--resume" in message and "--overwrite" in message
    message = run(integrate(scan, output, "--resume --split none"), status=1).stderr
    assert 'split (was "bbox", now "none")' in message

    with h5py.File(partial, "r+") as file:
        first = file["entry/data/I"][0]
        file["entry/data/I"][0] = -1
    run(integrate(scan, output, "--resume"))
    with h5py.File(output, "r+") as file:
        assert (file["entry/data/I"][0] == -1).all()
        file["entry/data/I"][0] = first
    assert data_of(output) == unbroken[0]


def test_too_little_room_is_an_error_at_the_start(scan: Path, output: Path) -> None:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))

    message = run(integrate(scan, output), status=1, preexec_fn=limit).stderr
    assert "out.nxs: needs 4.8 MB" in message and message.count("\n") == 1
    assert os.listdir(output.parent) == []


def test_examples_in_the_manual(tmp_path: Path) -> None:
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs/nexus.md").read_text(), re.S)
    assert len(blocks) == 2
    environment = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    for language, code in blocks:
        shell = ["sh", "-ec"] if language == "sh" else [sys.executable, "-c"]
        run([*shell, code], cwd=tmp_path, env=environment)
