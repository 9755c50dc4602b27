import os
import re
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import ROOT, command_line, refused, run


def table(*words):
    rows = (line.split() for line in run("particles", *words).stdout.splitlines()[1:])
    return {name: (float(start), float(end)) for name, start, end in rows}


def frames(name, key="position"):
    with h5py.File(name) as file:
        return file[f"particles/all/{key}/value"][()]


def test_a_binary_from_a_table_goes_round():
    Path("pair.csv").write_text("x,y,z,vx,vy,vz,mass\n1,0,0,0,1,0,4\n-1,0,0,0,-1,0,4\n")
    report = table("nbody --input pair.csv --dt 0.001 --time", np.pi, "-o pair.h5")
    assert report["total_energy"] == pytest.approx((-4, -4), abs=1e-4)
    assert report["angular_momentum_z"] == pytest.approx((8, 8), abs=1e-4)
    assert report["step"] == (0, 3142)
    assert frames("pair.h5").shape == (101, 2, 3)
    assert np.allclose(frames("pair.h5")[-1], [[-1, 0, 0], [1, 0, 0]], atol=1e-4)


def test_flags_reach_the_model():
    run(
        "particles fountain --count 2 --gravity 0 -2 -1e0 --lifetime 8 --dt 0.5 --steps 16 -o a.h5",
        "--emitters 1 0 0 1 0 0 0 1 1 1 --emitters -5 0 0 0 0 3 0 1 0 0 --attributes age",
    )
    assert frames("a.h5", "age")[-1].tolist() == [6, 2]
    assert frames("a.h5")[-1].tolist() == [[7, -36, -18], [-5, -4, 4]]


def test_a_picture_needs_no_display():
    environment = {key: value for key, value in os.environ.items() if key != "DISPLAY"}
    line = "particles tracers --count 300 --steps 5 --png a.png --width 320 --height 200"
    assert "cop" in run(line, env=environment).stderr
    assert Path("a.png").read_bytes()[16:24] == (320).to_bytes(4) + (200).to_bytes(4)
    assert "a.png: already exists" in refused(1, line, env=environment)
    assert "DISPLAY" in refused(1, "particles tracers --window", env=environment)


def test_a_stopped_run_can_be_continued():
    line = command_line("particles nbody --count 300 --steps 100000000 -o a.h5")
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        while not list(Path().iterdir()) and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1
        assert "with which a.h5 ends" in process.stderr.read()
    _, last = table("nbody --input a.h5 --steps 10 -o b.h5")["step"]
    run("particles nbody --count 300 -o c.h5 --steps", int(last))
    assert np.array_equal(frames("b.h5")[-1], frames("c.h5")[-1])


@pytest.mark.parametrize(
    ("status", "line", "message"),
    [
        (2, "", "one of the models fountain, nbody"),
        (2, "smoke", "not 'smoke'"),
        (2, "nbody --viscosity 1", "ringlet particles nbody --help"),
        (2, "nbody --steps 5 --time 1", "excludes"),
        (2, "nbody --dt -1", "dt must be above 0"),
        (2, "nbody --count 1.5", "whole number"),
        (2, "nbody --trails 5", "--trails needs --window or --png"),
        (2, "nbody --count 5 -o a.txt", ".h5"),
        (2, "sph --gravity 1", "a number for each axis"),
        (2, "sph --box 0 1 0 1", "must hold the scene"),
        (2, "nbody --count 5 --diagram a.png", "only a gas and a sweep"),
        (2, "gas --count 50 --diagram a.txt", ".csv, .png or .svg"),
        (2, "curve --formula sin(q)", "at 'q)'"),
        (1, "nbody --input none.csv", "none.csv"),
        (1, "nbody --input bad.csv -o a.h5", "bad.csv: line 3"),
        (1, "nbody --count 5 -o bad.csv/a.h5", "bad.csv/a.h5"),
        (1, "nbody --device opencl:99", "opencl:99"),
    ],
)
def test_a_wrong_call_gets_one_line(status, line, message):
    Path("bad.csv").write_text("x,y,z\n1,2,3\n1,2,three\n")
    assert message in refused(status, "particles", line)


def test_the_manual_names_every_flag_of_every_model():
    shared = (ROOT / "docs/particles.md").read_text() + "--help "
    _, *sections, _ = (ROOT / "docs/particle-models.md").read_text().split("\n## ")
    assert len(sections) == len(
        run("particles --help").stdout.split("Models:")[1].strip().splitlines()
    )
    for section in sections:
        flags = re.findall(r"--[a-zA-Z-]+", run("particles", section.split()[0], "--help").stdout)
        assert set(flags) <= set(re.findall(r"--[a-zA-Z-]+", shared + section))


def test_help_lists_the_models_and_their_flags():
    assert "tracers" in run("particles --help").stdout
    text = run("particles sph --help").stdout
    assert "--artificial-viscosity" in text
    assert "dam-break, pillar, column" in text


def test_one_command_sweeps_currents_against_pulses():
    line = "macrospin --damping 0.2 --currents 0 9e11 2 --pulses 0 1e-9 3 --realizations 9"
    assert table(line, "--diagram a.csv a.png")["time"][1] > 1e-9
    rows = np.genfromtxt("a.csv", delimiter=",", names=True)
    assert rows["pulse"].tolist() == [0, 5e-10, 1e-9] * 2
    assert rows["probability"].tolist() == [0, 0, 0, 0, 1, 1]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "a.csv: already exists" in refused(1, "particles", line, "--diagram a.csv")


def test_depth_images_run_to_the_last():
    for k in (1, 2, 10):
        np.save(f"{k}.npy", np.full((2, 3), 1000 * k, np.uint16))
    report = table("depth --input 1.npy 10.npy 2.npy --intrinsics 1 1 -1 0 --limits 0 20 -o a.h5")
    assert report["points"] == (6, 6)
    assert frames("a.h5")[:, -1].tolist() == [[3, 1, 1], [6, 2, 2], [30, 10, 10]]
