import shutil
import subprocess
import sys
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import h5py
import numpy as np
import pytest
import ringlet
from helpers import ROOT
from ringlet import particles

BODIES = np.random.default_rng(0).uniform(0.5, 2, (5, 7))
COLUMNS = ["x", "y", "z", "vx", "vy", "vz", "mass"]
STARTS = {
    "fountain": dict(scene="jets", count=300),
    "nbody": dict(count=300),
    "sph": dict(dimensions=2, count=200),
    "tracers": dict(count=300, lifetime=1),
    "gas": dict(count=300),
    "boids": dict(count=300),
    "macrospin": dict(currents=(0, 1e11, 3), pulse=5e-11, delay=1e-11, realizations=9),
    "charged": dict(scene="solar-wind", count=300, lifetime=0.1),
    "curve": dict(scene="knot"),
}


def state(simulation):
    cloud = simulation.particles
    arrays = {name: cloud.gather(name).tobytes() for name in cloud.names}
    return simulation.step, simulation.time, arrays


@pytest.mark.parametrize("model", STARTS)
def test_a_restart_equals_an_unbroken_run_and_a_seed_repeats(opencl, model):
    make = getattr(particles, model)
    unbroken = make(**STARTS[model], seed=2**64 - 1)
    unbroken.run(150)
    make(**STARTS[model], seed=2**64 - 1).run(61, output="a.h5", every=7, attributes=["position"])
    make("a.h5").run(30, output="b.h5")
    resumed = make("b.h5")
    resumed.run(59)
    assert state(resumed) == state(unbroken)

    other = make(**STARTS[model], seed=1)
    other.run(150)
    assert (state(other) == state(unbroken)) == (model in ("sph", "curve"))


def test_a_restart_keeps_what_was_assigned_and_takes_what_is_changed():
    spins = particles.macrospin(count=2)
    spins.particles.assign("current", [2**30, 2**31])
    spins.run(1, output="spins.h5")
    assert particles.macrospin("spins.h5").particles.gather("current").tolist() == [2**30, 2**31]
    assert particles.macrospin("spins.h5", current=8).particles.gather("current").tolist() == [8, 8]
    assert (
        particles.macrospin("spins.h5", field=(0, 0, 2)).settings["dt"] < spins.settings["dt"] / 9
    )
    with pytest.raises(ringlet.ArgumentError, match="another pulse"):
        particles.macrospin("spins.h5", pulse=1e-9)
    with pytest.raises(ringlet.ArgumentError, match="another scene; to start anew"):
        particles.macrospin("spins.h5", scene="in-plane")


def test_a_gas_changes_its_spheres_only_by_starting_anew_between_its_walls():
    gas = particles.gas(count=300, periodic=False)
    gas.run(1, output="gas.h5")
    with pytest.raises(ringlet.ArgumentError, match="another diameter"):
        particles.gas("gas.h5", diameter=1.5)
    assert np.array_equal(particles.gas("gas.h5::/particles/all", diameter=0.5).box, gas.box)


def test_colours_stay_bytes_in_another_model():
    spray = particles.fountain(count=5)
    spray.run(1, output="spray.h5")
    assert particles.custom("spray.h5").particles.gather("colour").dtype == np.uint8


def test_a_trajectory_is_h5md_in_the_input_s_order(opencl):
    random = np.random.default_rng(1)
    x = random.permutation((np.indices((10, 10)).reshape(2, -1).T + 0.5) / 10)
    label = random.uniform(size=100)
    fluid = particles.sph({"position": x, "label": label}, spacing=0.1, box=((0, 0), (2, 2)))
    fluid.run(10, output="fluid.h5", every=4)
    with h5py.File("fluid.h5") as file:
        group = file["particles/all"]
        assert file["h5md"].attrs["version"].tolist() == [1, 1]
        assert group["box"].attrs["boundary"].tolist() == [b"none", b"none"]
        assert group["box/edges"][()].tolist() == [2, 2]
        assert group["position/step"][()].tolist() == [0, 4, 8, 10]
        assert group["position/time"][-1] == fluid.time
        assert np.array_equal(group["position/value"][0], x.astype(np.float32))
        assert np.abs(group["position/value"][-1] - x).max() < 0.01
        assert np.array_equal(group["position/value"][-1], fluid.particles.gather("position"))
        assert np.array_equal(group["label/value"][-1], label)
        energy = file["observables/kinetic_energy/value"]
        assert energy[-1] == fluid.observe()["kinetic_energy"] > energy[0]
        assert file["parameters/spacing"][()] == 0.1


def test_a_trajectory_follows_particles_that_come_and_go():
    simulation = particles.custom({"position": BODIES[:, :3]}, capacity=8)
    with particles.Trajectory(simulation, "a.h5") as trajectory:
        trajectory.append()
        simulation.particles.emit(3)
        simulation.run(1)
        trajectory.append()
        simulation.particles.remove("id[i] % 2")
        simulation.run(1)
    with h5py.File("a.h5") as file:
        assert file["particles/all/id/value"][()].tolist() == [
            [0, 1, 2, 3, 4, -1, -1, -1],
            [0, 1, 2, 3, 4, 5, 6, 7],
            [0, 2, 4, 6, -1, -1, -1, -1],
        ]
    assert np.allclose(particles.read_particles("a.h5")["position"], [*BODIES[::2, :3], [0, 0, 0]])


def test_vtk_has_a_file_for_each_frame():
    particles.nbody(count=10, dt=0.5).run(3, output="stars.pvd", every=2)
    frames = ET.parse("stars.pvd").findall(".//DataSet")
    assert [float(frame.get("timestep")) for frame in frames] == [0, 1, 1.5]
    for frame in frames:
        head = Path(frame.get("file")).read_bytes().split(b"<AppendedData")[0].decode()
        assert 'NumberOfPoints="10"' in head
        assert 'Name="velocity"' in head
    stars = particles.nbody(count=10)
    stars.run(3, output="last.vtp")
    assert stars.particles.gather("position").tobytes() in Path("last.vtp").read_bytes()


def write_h5md(name, steps=(0, 50)):
    with h5py.File(name, "w") as file:
        group = file.create_group("particles/argon")
        for key, values in [("position", BODIES[:, :3]), ("velocity", BODIES[:, 3:6])]:
            group[f"{key}/value"] = [np.zeros((5, 3)), values]
            group[f"{key}/step"] = steps
        group["mass"] = BODIES[:, 6]


def test_every_kind_of_input_gives_the_same_bodies():
    np.savetxt("a.csv", BODIES, delimiter=",", header=",".join(COLUMNS), comments="")
    np.savetxt("b.txt", BODIES[:, ::-1], header=" ".join(COLUMNS[::-1]).upper())
    np.save("c.npy", BODIES)
    np.save("d.npy", np.rec.fromarrays(BODIES.T, names=COLUMNS))
    np.savez("e.npz", positions=BODIES[:, :3], velocities=BODIES[:, 3:6], masses=BODIES[:, 6])
    write_h5md("f.h5")
    for name in ["a.csv", "b.txt", "c.npy", "d.npy", "e.npz", "f.h5", "f.h5::/particles/argon"]:
        bodies = particles.nbody(name, dtype=np.float64, dt=1).particles
        found = np.column_stack([bodies.gather(key) for key in ("position", "velocity", "mass")])
        assert np.array_equal(found, BODIES), name


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z\n1,2,3\n\n4,five,6\n", "line 4.*five"),
        ("x,y,z\n1,2,3\n4,5\n", "line 3"),
        ("# stars\nx,y,z\n1,2,3\n4,nan,6\n", "line 4.* not a finite number"),
        ("x,y,z,mass\n1,2,3,1\n4,5,6,-1\n", "line 3: mass must be 0 or more"),
        ("x,y,z,mass\n1,2,3,1e-60\n", "line 2: mass must fit in float32"),
        ("x,y,z,vx,vy\n1,2,3,4,5\n", "lacks the column vz"),
        ("x,y,X\n1,2,3\n", "more than once"),
        ("a,b,c\n1,2,3\n", "no header with a known column name"),
        ("y,z\n1,2\n", "lacks the column x"),
        ("x,y,z\n", "holds no rows"),
    ],
)
def test_bad_rows_are_named_by_line(text, message):
    Path("bodies.csv").write_text(text)
    with pytest.raises(ringlet.FileError, match=rf"bodies\.csv: .*{message}"):
        particles.nbody("bodies.csv")


def test_what_is_assumed_is_said(caplog):
    Path("bodies.csv").write_text("name,x (m),y (m),radius\nSun,0,0,7\nEarth,1,0,0.06\n")
    bodies = particles.nbody("bodies.csv")
    assert bodies.particles.gather("radius").tolist() == [7, 0.06]
    for note in ["name is not all numbers", "has no mass", "radius"]:
        assert note in caplog.text


def test_an_output_is_whole_or_absent():
    falling = particles.custom({"position": BODIES[:, :3]})
    falling.each_step(particles.Kernel(falling.particles, "position[i] /= (real)(p.step != 5);"))
    Path("old.h5").write_text("kept")
    with pytest.raises(FileExistsError):
        falling.run(10, output="old.h5")
    assert falling.step == 0
    with pytest.raises(ringlet.NotFiniteError, match=r"step 6.* in old\.h5\.partial"):
        falling.run(10, output="old.h5", every=2, overwrite=True)
    assert Path("old.h5").read_text() == "kept"
    with h5py.File("old.h5.partial") as file:
        assert file["particles/all/position/step"][()].tolist() == [0, 2, 4]
    assert sorted(path.name for path in Path().iterdir()) == ["old.h5", "old.h5.partial"]
    assert particles.custom("old.h5.partial").step in (0, 2, 4)


def test_a_script_that_fails_keeps_its_frames_and_resumes_with_its_own_kernels():
    def spray(fails_at):
        def grow():
            cloud.emit(2)
            if simulation.step == 20:
                time.sleep(0.2)  # A checkpoint is due after this.
            if simulation.step == fails_at:
                raise RuntimeError

        simulation = particles.custom({"position": BODIES[:, :3]}, capacity=10**7)
        cloud = simulation.particles
        simulation.each_step(grow)
        simulation.each_step(particles.Kernel(cloud, "position[i].x += p.step;"))
        return simulation

    (unbroken := spray(None)).run(40, output="whole.h5", every=3)
    with pytest.raises(RuntimeError):
        spray(31).run(40, output="a.h5", every=3)
    with h5py.File("a.h5.partial") as file:
        assert file["particles/all/position/step"][-1] == 30
    with pytest.raises(FileExistsError, match="resume=True"):
        spray(None).run(40, output="a.h5", every=3)
    (resumed := spray(None)).run(40, output="a.h5", every=3, resume=True)
    assert state(resumed) == state(unbroken)
    with h5py.File("a.h5") as file, h5py.File("whole.h5") as whole:
        for name in ("position/value", "id/value", "id/step"):
            assert np.array_equal(file["particles/all"][name], whole["particles/all"][name])


def test_a_killed_script_leaves_a_trajectory_that_goes_on():
    script = """if True:
        import os, time
        from ringlet import particles
        smoke = particles.tracers(count=300)
        frames = particles.Trajectory(smoke, "a.h5")
        for _ in range(12):
            frames.append()
            smoke.run(5)
            time.sleep(0.03)
        os.kill(os.getpid(), 9)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    resumed, unbroken = particles.tracers("a.h5.partial"), particles.tracers(count=300)
    with h5py.File("a.h5.partial") as file:
        assert file["particles/all/position/step"][-1] == resumed.step
    resumed.run(60 - resumed.step)
    unbroken.run(60)
    assert state(resumed) == state(unbroken)


def test_ctrl_c_leaves_a_file_to_go_on_from():
    def interrupt():
        if stars.step == 6:
            raise KeyboardInterrupt

    stars = particles.nbody(count=10)
    stars.each_step(interrupt)
    with pytest.raises(KeyboardInterrupt):
        stars.run(100, output="stars.h5", every=50)
    assert state(particles.nbody("stars.h5")) == state(stars)


SAMPLE = ROOT / "tests/samples/particles-1.h5"


def test_format_1_goes_on():
    """The figure eight, in double precision, after 500 of a period's 1000 steps."""
    orbit = particles.nbody(SAMPLE)
    orbit.run(500)
    assert orbit.time == pytest.approx(6.32591398)
    assert orbit.particles.gather("position")[0] == pytest.approx([0.97, -0.2431, 0], abs=1e-3)


def test_checkpoints_of_format_1_go_on():
    """The same orbit, from a run that stopped."""
    orbit = particles.nbody(ROOT / "tests/samples/particles-checkpoints-1.h5")
    orbit.run(1000 - orbit.step)
    assert orbit.particles.gather("position")[0] == pytest.approx([0.97, -0.2431, 0], abs=1e-3)


def test_a_newer_or_damaged_trajectory_is_refused():
    for change, message in [
        (lambda file: file["ringlet"].attrs.modify("format_version", 2), "needs a newer Ringlet"),
        (lambda file: file["ringlet/state"].pop("mass"), "damaged"),
        (lambda file: file["ringlet/state"].attrs.modify("count", 4), "damaged"),
        (lambda file: file["ringlet/state"].attrs.modify("next_id", 2), "damaged: an id"),
        (lambda file: file["parameters/G"].write_direct(np.array(-1.0)), "damaged: G must be"),
    ]:
        shutil.copy(SAMPLE, "changed.h5")
        with h5py.File("changed.h5", "r+") as file:
            change(file)
        with pytest.raises(ringlet.FileError, match=message):
            particles.nbody("changed.h5")
    write_h5md("short.h5", steps=[0])
    with pytest.raises(ringlet.FileError, match="2 frames and 1 steps"):
        particles.nbody("short.h5")
