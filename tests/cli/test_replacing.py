"""What the command's outputs may replace, and what they clear away."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    RINGS,
    ROOT,
    command_line,
    edf_bytes,
    flat_frames,
    folder_contents,
    refused,
    run,
    write_master,
    write_poni,
)

SETUP = f"--poni g.poni {RINGS} --device cpu"
FORMATS = {
    "xy": "",
    "chi": "",
    "fxye": "--errors counts",
    "edf": "--azimuth-bins 2",
    "tif": "--azimuth-bins 2",
}


@pytest.fixture(autouse=True)
def frames_and_geometry(scratch_folder):
    write_poni()
    np.save("five", flat_frames([100] * 5))
    np.save("three", flat_frames([7] * 3))


def names(pattern):
    return sorted(map(str, Path().glob(pattern)))


@pytest.mark.parametrize("role", ["", "--mask", "--dark", "--flat", "--absorption"])
def test_what_an_input_links_to_is_an_input(role):
    with h5py.File("meta.h5", "w") as file:
        file["mask"] = flat_frames(0, np.uint32)
    link = {"pixel_mask": h5py.ExternalLink("meta.h5", "/mask")}
    write_master("s", flat_frames([1]), detector=link)
    job = f"integrate {'three.npy' if role else ''} {role} s_master.h5 {SETUP} --overwrite"
    for victim in ("meta.h5", "s_data_000001.h5"):
        for flag in ("-o", "--profile-log"):
            assert f"{victim}: is also an input" in refused(1, job, flag, victim)


def test_what_a_monitor_links_to_is_an_input():
    with h5py.File("counters.h5", "w") as counters, h5py.File("beam.h5", "w") as beam:
        counters["i0"] = [1, 2, 3]
        beam["i0"] = h5py.ExternalLink("counters.h5", "/i0")
    job = f"integrate three.npy {SETUP} --monitor beam.h5::/i0 --overwrite -o counters.h5"
    assert "also an input" in refused(1, job)


@pytest.mark.parametrize("flag", ["-o", "--profile-log"])
def test_the_detector_file_of_a_geometry_is_an_input(flag):
    detectors = pytest.importorskip("pyFAI.detectors")
    detectors.Detector(1e-3, 1e-3, max_shape=(4, 4)).save("d.h5")
    write_poni(Detector="NexusDetector", Detector_config='{"filename": "d.h5"}')
    assert "also an input" in refused(1, "integrate three.npy", SETUP, "--overwrite", flag, "d.h5")


def test_not_even_overwrite_replaces_frames():
    write_master("raw", flat_frames([1, 2]))
    Path("raw_0001.edf").write_bytes(edf_bytes(flat_frames(1)))
    job = f"integrate three.npy {SETUP} --overwrite"
    for words in (
        "-o raw_master.h5",
        "-o raw_data_000001.h5",
        "--azimuth-bins 2 -o raw.edf",
        "--profile-log five.npy",
    ):
        assert "holds frames" in refused(1, job, words)
    simulate = "simulate --detector Pilatus100k --frames 1 --overwrite -o raw_master.h5"
    assert "holds frames" in refused(1, simulate)


def test_resuming_replaces_only_a_log_with_its_log():
    job = f"integrate three.npy {SETUP} -o x.nxs --resume --profile-log"
    run(job, "x.log")
    os.remove("x.nxs")
    run(job, "x.log")
    Path("notes.txt").write_text("precious")
    assert "notes.txt: already exists" in refused(1, job, "notes.txt")


def test_a_shorter_simulation_leaves_no_old_data_file():
    simulate = "simulate --detector Pilatus100k --frames-per-file 1 -o s_master.h5"
    run(simulate, "--frames 3")
    run(simulate, "--frames 1 --overwrite")
    assert names("s_*") == ["s_data_000001.h5", "s_master.h5"]


@pytest.mark.parametrize("extension", FORMATS)
def test_none_of_a_replaced_series_stays(extension):
    job = f"--poni g.poni --bins 2 --unit 2th_deg {FORMATS[extension]} --overwrite -o"
    for words, ends in [
        ("five.npy", ["_0000", "_0001", "_0002", "_0003", "_0004"]),
        ("three.npy", ["_0000", "_0001", "_0002"]),
        ("five.npy --frames 1::3", ["_0001", "_0004"]),
        ("five.npy --sum 5", [""]),
        ("five.npy --sum 3", ["_0000", "_0003"]),
    ]:
        run("integrate", words, job, f"p.{extension}")
        assert names("p*") == [f"p{end}.{extension}" for end in ends]


def test_wider_numbers_go_too_and_other_files_stay():
    np.save("long", flat_frames([1] * 10_001, np.uint8))
    run("integrate long.npy", SETUP, "--frames ::5000 -o p.xy")
    assert names("p*") == ["p_00000.xy", "p_05000.xy", "p_10000.xy"]
    run("integrate five.npy", SETUP, "--frames 4 -o p_0004.xy")
    run("integrate five.npy", SETUP, "--frames 3: -o p.xye")
    run("integrate five.npy", SETUP, "--frames 3: -o p_0001.xy")
    shutil.copy("p_05000.xy", "p_2024.xy")
    Path("p_0009.xy").write_text("1 2\n")
    others = [name for name in names("p*") if len(name) != len("p_00000.xy") or "xye" in name]
    run("integrate three.npy", SETUP, "--frames :2 -o p.xy --overwrite")
    assert len(others) == 7
    assert names("p*") == sorted([*others, "p_0000.xy", "p_0001.xy"])


def test_a_series_in_a_folder_is_that_of_its_input():
    Path("out").mkdir()
    np.save("five_0007", flat_frames(1))
    run("integrate five.npy three.npy five_0007.npy", SETUP, "-o out")
    shutil.copy("three.npy", "five.npy")
    run("integrate five.npy", SETUP, "-o out --overwrite")
    assert names("out/five*") == [f"out/five_000{k}.dat" for k in (0, 1, 2, 7)]
    assert len(names("out/three*")) == 3


def test_an_input_is_not_removed_with_its_series():
    cakes = "--poni g.poni --bins 4 --azimuth-bins 4 -o p.edf --overwrite"
    run("integrate five.npy", cakes)
    assert "p_0004.edf: is also an input" in refused(1, "integrate p_0004.edf", cakes)


@pytest.mark.parametrize("sample", ["pattern-1.xye", "pattern-1.chi", "cake-1.edf", "cake-1.tif"])
def test_a_series_of_the_first_format_is_known(sample):
    """Each sample is frame 7 of a series. They are never made again."""
    extension = Path(sample).suffix
    shutil.copy(ROOT / "tests/samples" / sample, f"p_0007{extension}")
    cake = "--azimuth-bins 2" if "cake" in sample else ""
    run("integrate three.npy", SETUP, cake, f"--overwrite -o p{extension}")
    assert names("p*") == [f"p_000{number}{extension}" for number in range(3)]


BESIDE = {
    "text": "-o o.nxs --output-1d t.xy",
    "chi": "-o o.nxs --output-1d t.chi",
    "images": "-o t.tif --output-1d o.nxs --plot t.png",
}


def row_files():
    return {path: data for path, data in folder_contents().items() if path.name[:2] == "t_"}


@pytest.mark.parametrize("outputs", BESIDE)
def test_files_beside_nexus_resume_however_often(outputs):
    job = f"integrate five.npy {SETUP} --azimuth-bins 2 {BESIDE[outputs]} --resume"
    run(job)
    whole = row_files()
    assert len(whole) == 5
    run(job)
    assert row_files() == whole

    # As a kill between two renamings leaves them.
    os.rename("o.nxs", "o.nxs.partial")
    last = max(whole)
    last.rename(f".{last}.1-4.part")
    Path(".other.xy.1-4.part").touch()
    run(job)
    assert row_files() == whole and names(".*") == [".other.xy.1-4.part"]


def test_an_hdf5_file_that_cannot_be_opened_may_hold_frames():
    with h5py.File("raw.h5", "w") as file:
        file["data"] = flat_frames(range(100))
    os.truncate("raw.h5", 3000)
    assert "may hold frames" in refused(1, "integrate three.npy", SETUP, "-o raw.h5 --overwrite")


def test_a_run_on_another_machine_keeps_its_parts():
    ended = 2**22 + 1  # above any process number
    for host in ("", "@0"):
        Path(f".t_0009.xy.{ended}-4{host}.part").touch()
    run("integrate three.npy", SETUP, "-o t.xy")
    assert names(".*") == [f".t_0009.xy.{ended}-4@0.part"]


def test_resuming_spares_the_files_of_another_run():
    job = f"integrate five.npy {SETUP} --azimuth-bins 2 -o o.nxs --resume --output-1d"
    run(job, "t.xy")
    run("integrate three.npy", SETUP, "-o other.xy")
    assert "other_0000.xy: already exists" in refused(1, job, "other.xy")


def test_a_run_that_was_told_to_overwrite_still_does_when_resumed():
    job = f"{SETUP} --azimuth-bins 2 {BESIDE['text']}"
    run("integrate three.npy", job, "--overwrite")
    os.rename("o.nxs", "o.nxs.partial")
    run("integrate five.npy", SETUP, "-o t.xy --overwrite")
    run("integrate three.npy", job, "--resume")
    assert [np.loadtxt(name)[0, 1] for name in names("t_*")] == [7, 7, 7]


@pytest.mark.parametrize(
    ("outputs", "kills"),
    [("text", 6), *(pytest.param(name, 60, marks=pytest.mark.slow) for name in BESIDE)],
)
def test_files_beside_nexus_outlive_kills(outputs, kills):
    np.save("long", flat_frames(np.arange(600)))
    job = f"integrate long.npy {SETUP} --azimuth-bins 2 {BESIDE[outputs]} --resume"
    start = time.monotonic()
    run(job)
    seconds = time.monotonic() - start
    whole, listing = row_files(), sorted(os.listdir())
    moments = random.Random(kills)
    for _ in range(kills // 3):
        for name in ["o.nxs", *names("t[._]*")]:
            os.remove(name)
        for _ in range(3):
            with subprocess.Popen(command_line(job), stderr=subprocess.PIPE) as process:
                time.sleep(moments.uniform(0, seconds))
                process.kill()
                said = process.communicate()[1]
            assert process.returncode <= 0, said
        run(job)
        assert row_files() == whole and sorted(os.listdir()) == listing
