"""Ctrl-C, a kill and a full disk, for each of a particle run's outputs."""

import os
import random
import resource
import signal
import subprocess
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import command_line, folder_contents, refused, run

# The search reorders the boids, and 400 frames split the nodes of HDF5's indices.
FLOCK = "particles boids --count 1400 --steps 800 --every 2 -q"


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The datasets of an unbroken run, and the seconds for which it was writing."""
    path = tmp_path_factory.mktemp("flock") / "whole.h5"
    run("particles boids --count 1400 --steps 4 -q -o", path)
    with subprocess.Popen(command_line(FLOCK, "--overwrite -o", path)) as process:
        wait_for(process, f"{path}.partial")
        start = time.monotonic()
    assert process.returncode == 0
    return datasets(path), time.monotonic() - start


def wait_for(process, name):
    while process.poll() is None and not (os.path.exists(name) and os.path.getsize(name)):
        time.sleep(0.001)


def datasets(path):
    found = {}
    with h5py.File(path) as file:
        file.visit_links(lambda name: found.update({name: file[name]}))
        return {name: node[()] for name, node in found.items() if isinstance(node, h5py.Dataset)}


def true_frames(path, whole):
    """How many frames a file has, all of which must be the unbroken run's."""
    found = datasets(path)
    count = len(found["particles/all/position/step"])
    for name, values in whole.items():
        if name.endswith(("/value", "/step", "/time")):
            assert np.array_equal(found[name], values[:count]), name
    return count


def assert_finished(whole):
    found = datasets("a.h5")
    assert found.keys() == whole.keys()
    for name, values in whole.items():
        assert np.array_equal(found[name], values), name
    assert os.listdir() == ["a.h5"]
    os.remove("a.h5")


def assert_goes_on(whole, frames):
    run("particles boids --input a.h5.partial --steps 2 --every 2 -q -o next.h5")
    found = datasets("next.h5")
    os.remove("next.h5")
    assert found["particles/all/position/step"][0] == 2 * (frames - 1)
    expected = whole["particles/all/position/value"][frames - 1 : frames + 1]
    assert np.array_equal(found["particles/all/position/value"][: len(expected)], expected)


def limited_to(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize("moments", [2, pytest.param(50, marks=pytest.mark.slow)])
def test_a_killed_run_keeps_its_frames_and_resumes_to_the_same_bits(whole, moments):
    data, seconds = whole
    chance = random.Random(moments)
    kills = frames = 0
    while kills < moments:
        with subprocess.Popen(command_line(FLOCK, "--resume -o a.h5")) as process:
            if frames == 0:
                wait_for(process, "a.h5.partial")
            time.sleep(chance.uniform(0, 0.7 * seconds))
            process.kill()
        if os.path.exists("a.h5"):
            assert_finished(data)
            frames = 0
            continue
        kills += 1
        before, frames = frames, true_frames("a.h5.partial", data)
        assert frames >= max(before, 1)
        assert_goes_on(data, frames)
    assert "--resume" in refused(1, FLOCK, "-o a.h5")
    run(FLOCK, "--resume -o a.h5")
    assert_finished(data)


@pytest.mark.parametrize("moments", [1, pytest.param(50, marks=pytest.mark.slow)])
def test_ctrl_c_ends_the_file_and_resume_finishes_it(whole, moments):
    data, seconds = whole
    chance = random.Random(moments)
    for _ in range(moments):
        with subprocess.Popen(command_line(FLOCK, "-o a.h5")) as process:
            wait_for(process, "a.h5.partial")
            time.sleep(chance.uniform(0, 0.7 * seconds))
            process.send_signal(chance.choice([signal.SIGINT, signal.SIGTERM]))
        assert os.listdir() == ["a.h5"]
        steps = datasets("a.h5")["particles/all/position/step"]
        assert process.returncode == (steps[-1] < 800)
        run(FLOCK, "--resume -o a.h5")
        assert_finished(data)


@pytest.mark.parametrize("moments", [1, pytest.param(50, marks=pytest.mark.slow)])
def test_a_full_disk_keeps_all_frames_that_fitted(whole, moments):
    data, _ = whole
    chance = random.Random(moments)
    frame_bytes = 1400 * (8 + 12 + 12 + 4)
    for _ in range(moments):
        size = chance.randrange(10**6, 400 * frame_bytes)
        line = command_line(FLOCK, "-o a.h5")
        stopped = subprocess.run(line, capture_output=True, text=True, **limited_to(size))
        assert stopped.returncode == 1
        assert "the frames so far are in a.h5.partial" in stopped.stderr
        frames = true_frames("a.h5.partial", data)
        assert frames >= (0.97 * size - 5e5) / frame_bytes
        assert_goes_on(data, frames)
        run(FLOCK, "--resume -o a.h5")
        assert_finished(data)


@pytest.mark.parametrize("moments", [1, pytest.param(25, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("output", "ending"), [("a.pvd", "vtp"), ("a.ply", "ply")])
def test_a_killed_series_has_whole_frames_from_the_first_on(whole, output, ending, moments):
    data, seconds = whole
    chance = random.Random(moments)
    for _ in range(moments):
        with subprocess.Popen(command_line(FLOCK, "-o", output)) as process:
            wait_for(process, f"a_0001.{ending}")
            time.sleep(chance.uniform(0, 0.3 * seconds))
            process.kill()
        names = sorted(str(path) for path in Path().glob(f"a_*.{ending}"))
        assert names == [f"a_{k:04}.{ending}" for k in range(len(names))]
        assert len(names) >= 2
        for name, positions in zip(names, data["particles/all/position/value"], strict=False):
            assert positions[-1].tobytes() in Path(name).read_bytes()
        if ending == "vtp":
            listed = ET.parse(next(Path().glob("a.pvd*"))).findall(".//DataSet")
            assert [frame.get("file") for frame in listed] in (names, names[:-1])
        for path in Path().iterdir():
            path.unlink()


def test_a_full_disk_leaves_a_list_that_is_whole():
    line = "particles nbody --count 5 --steps 100 --dt 0.001 -q -o a.pvd"
    run(line)
    for path in Path().iterdir():
        path.unlink()
    stopped = subprocess.run(command_line(line), capture_output=True, **limited_to(4000))
    assert b"the frames so far are in the files that a.pvd.partial lists" in stopped.stderr
    listed = [frame.get("file") for frame in ET.parse("a.pvd.partial").findall(".//DataSet")]
    assert len(listed) > 40
    assert sorted(os.listdir()) == ["a.pvd.partial", *listed]


def test_only_the_same_run_is_resumed():
    line = "particles nbody --count 5 --steps 10 -q -o a.h5 --resume"
    run(line)
    before = folder_contents()
    run(line)
    assert folder_contents() == before
    assert "differs in seed" in refused(1, line, "--seed 1")
    assert "differs in its length" in refused(1, line.replace("10", "5"))
    assert "differs in the attributes" in refused(1, line.replace("10", "20"), "--attributes mass")
    assert "needs an H5MD output" in refused(2, line.replace("h5", "ply"))
    Path("b.csv").write_text("x,y,mass\n0,0,1\n1,0,1\n")
    run(line := "particles nbody --input b.csv --dt 0.01 --steps 2 -q -o b.h5 --resume")
    Path("b.csv").write_text("x,y,mass\n0,0,1\n1,0,2\n")
    assert "differs in the particles' mass at the start" in refused(1, line)


@pytest.mark.parametrize(
    ("flags", "short", "left"),
    [
        ("-o a.pvd --every 1", 1, ["a.pvd", "a_0000.vtp", "a_0001.vtp"]),
        ("-o a.ply --every 1", 1, ["a_0000.ply", "a_0001.ply"]),
        ("-o a.ply --every 1", 0, ["a.ply"]),
        ("--png a.png --png-every 1 --width 64 --height 64", 1, ["a_0000.png", "a_0001.png"]),
    ],
)
def test_a_shorter_run_leaves_none_of_the_old_series(flags, short, left):
    line = f"particles nbody --count 5 -q {flags}"
    run(line, "--steps 4")
    second = next(Path().glob("a_0002.*"))
    unrelated = second.rename(f"a_2024{second.suffix}")
    assert "already exists" in refused(1, line, "--steps 1")
    run(line, "--overwrite --steps", short)
    assert sorted(os.listdir()) == sorted([*left, unrelated.name])


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("-o a.ply", "a_0001.ply"),
        ("-o a.pvd", "a_0001.vtp"),
        ("--png a.png --png-every 1 --width 64 --height 64", "a_0007.png"),
    ],
)
def test_overwriting_a_series_leaves_the_files_of_others(flags, name):
    Path(name).write_text(scan := "ply\nformat ascii 1.0\nelement vertex 0\nend_header\n")
    run("particles nbody --count 5 -q --steps 0 --overwrite", flags)
    assert Path(name).read_text() == scan


def test_no_output_replaces_an_input():
    run("particles gas --count 50 --steps 1 -q -o a.h5")
    os.symlink("a.h5", "link.h5")
    os.link("a.h5", "b.h5.partial")
    Path("gas.csv").write_text("x,y,vx,vy,mass\n0,0,1,0,1\n5,5,0,1,1\n")
    np.save("flow.npy", np.ones((2, 2, 2)))
    os.rename("flow.npy", "flow_0003.ply")
    with h5py.File("view.h5", "w") as file:
        file["particles"] = h5py.ExternalLink("a.h5", "/particles")
    for line in [
        "gas --input a.h5 -o a.h5",
        "gas --input a.h5::/particles/all --diameter 1 -o ./link.h5",
        "gas --input view.h5 --diameter 1 -o a.h5",
        "gas --input b.h5.partial -o b.h5",
        "gas --input gas.csv --box -9 9 -9 9 --diameter 1 --diagram gas.csv",
        "tracers --field flow_0003.ply --dt 0.1 -o flow.ply",
    ]:
        assert "give the output another name" in refused(1, "particles", line, "--overwrite")
