"""The NeXus output of `ringlet integrate`, read by other programs and interrupted."""

import json
import os
import random
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from long_scan import data_of, integrate, run, stored_rows, unreadable_frame, wait_for
from support import PROGRAM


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
        again = [PROGRAM, "integrate", *record["files"].asstr(), "--poni", "again.poni"]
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


@pytest.mark.slow
def test_a_hundred_kills_lose_and_change_nothing(scan, unbroken, output) -> None:
    whole, seconds = unbroken
    partial = Path(f"{output}.partial")
    moments = random.Random(100)
    kills = resumed = stored = 0
    while kills < 100 or stored > 0:
        command = integrate(scan, output, "--resume")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            if kills < 100:
                time.sleep(moments.uniform(0, 0.7 * seconds))
                process.kill()
            said = process.communicate(timeout=300)[1]
        assert process.returncode in (0, -signal.SIGKILL) and "Sanitizer" not in said, said
        kills += process.returncode != 0
        resumed += stored > 0
        if output.exists():
            assert data_of(output) == whole
            output.unlink()
            stored = 0
        else:
            before, stored = stored, stored_rows(partial)
            assert stored >= before
    assert resumed > 20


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
    assert re.search(r"out.nxs: needs 5\.\d MB", message) and message.count("\n") == 1
    assert os.listdir(output.parent) == []
