"""A geometry for each frame: against pyFAI, and from files to files."""

import copy
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pyFAI
import pytest
import ringlet
from helpers import PROGRAM, command, noise, square
from numpy.testing import assert_allclose, assert_array_equal

FRAMES = noise(6, 40, 40)
POSES = {
    "distance_mm": np.linspace(60, 90, 6),
    "rot2_deg": np.linspace(0, 25, 6),
    "energy": np.linspace(12, 13, 6),
}
RUN = "integrate a.npy --poni a.poni --bins 30 --errors poisson"
POISSON = dict(error_model="poisson", method="bbox_csr")


@pytest.fixture(autouse=True)
def ai(fresh_start):
    integrator = square(40, poni1=9.3e-3, rot1=0.02)
    integrator.empty = np.nan
    integrator.save("a.poni")
    np.save("a.npy", FRAMES)
    save_table("poses.csv", POSES)
    return integrator


def save_table(name, columns):
    rows = np.column_stack(list(columns.values()))
    np.savetxt(name, rows, delimiter=",", header=",".join(columns), comments="")


def move(geometry, k):
    geometry.dist = POSES["distance_mm"][k] / 1000
    geometry.rot2 = np.radians(POSES["rot2_deg"][k])
    geometry.energy = POSES["energy"][k]
    return geometry


def stored(name, path="data/I"):
    with h5py.File(name) as file:
        return file["entry"][path][()]


def failure(line):
    done = subprocess.run([PROGRAM, *line.split()], capture_output=True, text=True, timeout=120)
    assert done.returncode != 0 and not list(Path().glob("*.nxs*"))
    return done.stderr


def test_each_frame_is_what_pyfai_makes_of_its_geometry(ai, device):
    options = dict(radial_range=(0, 70), error_model="poisson", polarization_factor=0.9)
    ours = ai.integrate1d(FRAMES, 70, poses=POSES, device=device, **options)
    for k, frame in enumerate(FRAMES):
        theirs = move(pyFAI.load("a.poni"), k).integrate1d(frame, 70, **options)
        usable = (theirs.count >= 20) & (theirs.radial > 2)
        assert usable.sum() > 10
        assert_allclose(ours.intensity[k, usable], theirs.intensity[usable], 2e-4)
        assert_allclose(ours.sigma[k, usable], theirs.sigma[usable], 2e-4)


def test_the_default_range_holds_every_pixel_of_every_pose(ai):
    for result in (
        ai.integrate1d(FRAMES, 30, poses=POSES),
        ai.integrate2d(FRAMES, 30, 8, poses=POSES),
    ):
        assert_allclose(result.count.reshape(6, -1).sum(1), 1600, 1e-6)
        assert result.count[..., 0].any() and result.count[..., -1].any()


@pytest.mark.parametrize(
    "method", ["integrate2d", "sigma_clip", "medfilt1d_ng", "integrate_radial"]
)
def test_every_kind_of_integration_takes_poses(ai, method):
    ours = getattr(ai, method)(
        FRAMES, 12, radial_range=(5, 30), poses=POSES, azimuth_range=(-180, 180)
    )
    alone = getattr(move(copy.copy(ai), 4), method)
    right = alone(FRAMES[4], 12, radial_range=(5, 30), azimuth_range=(-180, 180))
    assert np.isfinite(right.intensity).any()
    assert_allclose(ours.intensity[4], right.intensity, 1e-5)


def test_a_scan_gives_the_bits_of_a_stack_and_records_its_poses(ai, device):
    right = ai.integrate1d(FRAMES, 30, poses=POSES, device=device, **POISSON)
    command(f"{RUN} --poses poses.csv --device {device} -o a.nxs")
    assert_array_equal(stored("a.nxs"), right.intensity.astype(np.float32))
    assert_allclose(stored("a.nxs", "poses/distance"), POSES["distance_mm"] / 1000)
    assert_allclose(stored("a.nxs", "poses/wavelength"), 12.39842e-10 / POSES["energy"], 1e-6)
    for poses in (POSES, "poses.csv"):
        scan = ai.integrate_files("a.npy", 30, poses=poses, device=device, **POISSON)
        assert_array_equal(scan.intensity, right.intensity)


def test_a_result_records_the_first_pose(ai):
    assert ai.integrate1d(FRAMES, 30, "a.dat", poses=POSES).poni.dist == 0.06
    assert "# Distance: 0.06\n" in Path("a_0003.dat").read_text()


def test_compressed_frames_keep_their_poses(device):
    command("simulate --detector Pilatus100k --frames 20 -o scan_master.h5")
    ai = ringlet.load("scan.poni")
    options = dict(poses={"rot1": np.linspace(0, 0.3, 20)}, device=device)
    stack = ai.integrate1d(ringlet.open("scan_master.h5"), 50, **options)
    assert_array_equal(
        ai.integrate_files("scan_master.h5", 50, **options).intensity, stack.intensity
    )


def test_selected_frames_keep_their_rows_and_text_names_the_pose(ai):
    right = ai.integrate1d(FRAMES, 30, radial_range=(0, 50), poses=POSES, **POISSON)
    command(f"{RUN} --poses poses.csv --range 0 50 --frames 5:0:-2 -o a.xye")
    assert_allclose(np.loadtxt("a_0003.xye")[:, 1], right.intensity[3], 1e-7)
    assert "# pose of this frame: distance 0.078," in Path("a_0003.xye").read_text()


def test_poses_that_last_get_plans_and_so_the_bits_of_a_fixed_geometry(ai):
    np.save("a.npy", np.repeat(FRAMES[:2], 20, 0))
    steps = {"dist": np.repeat([0.1, 0.2], 20)}
    scan = ai.integrate_files("a.npy", 30, radial_range=(0, 20), poses=steps, device="cpu")
    ai.dist = 0.2
    assert_array_equal(
        scan.intensity[-1], ai.integrate1d(FRAMES[1], 30, radial_range=(0, 20)).intensity
    )


def test_the_sum_of_an_arm_scan_is_the_merged_pattern(ai):
    arm = {"rot2_deg": POSES["rot2_deg"]}
    each = ai.integrate1d(FRAMES, 30, poses=arm)
    summed = ai.integrate_files("a.npy", 30, poses=arm, sum_frames=6)
    merged = each.sum_signal.sum(0) / each.sum_normalization.sum(0)
    assert_allclose(summed.intensity[0], 6 * merged, 1e-6)


def test_moving_detectors_are_merged(ai):
    save_table("energy.csv", {"energy_eV": POSES["energy"] * 1000})
    both = "integrate a.npy a.npy --poni a.poni --poni a.poni --bins 30"
    command(f"{both} --poses energy.csv --no-solid-angle -o a.nxs")
    right = ai.integrate1d(FRAMES, 30, poses={"energy": POSES["energy"]}, correctSolidAngle=False)
    assert_allclose(stored("a.nxs"), right.intensity, 1e-6)
    files = dict(poni=["a.poni"] * 2, poses="energy.csv", correctSolidAngle=False)
    twice = ringlet.integrate_files(["a.npy"] * 2, 30, **files)
    assert_allclose(twice.sum_signal, 2 * right.sum_signal, 1e-6)


def isotropic(distances):
    """What square() sees of one count for each steradian."""
    frames = []
    for distance in distances:
        y, x = (np.indices((40, 40)) - 19.5) * 1e-3
        frames.append(1e-6 * distance / (x**2 + y**2 + distance**2) ** 1.5)
    return np.array(frames)


def test_sums_and_merges_compare_solid_angles_across_distances(device):
    distances = [0.3, 0.1, 0.2, 0.4, 0.15, 0.25]
    np.save("a.npy", isotropic(distances))
    square(40).save("a.poni")
    save_table("poses.csv", {"distance_m": distances})
    run = f"--poni a.poni --poses poses.csv --bins 8 --frames 1: --device {device} --overwrite"
    for words, level in [
        ("a.npy --sum 2", 2 * (1e-3 / 0.3) ** 2),
        ("a.npy a.npy --poni a.poni", 1),
        ("a.npy a.npy --poni a.poni --sum 2", 2),
    ]:
        command(f"integrate {words} {run} -o a.nxs")
        rows = stored("a.nxs")
        assert np.isfinite(rows[:, :2]).all()
        assert_allclose(rows[np.isfinite(rows)], level, 1e-5)


def test_the_table_may_bring_the_wavelength_and_a_later_pose_the_first_pixel(ai):
    right = ai.integrate1d(FRAMES, 30, radial_range=(35, 40), poses=POSES)
    assert not right.count[0].any() and right.count[-1].any()
    square(40, poni1=9.3e-3, rot1=0.02, wavelength=None).save("b.poni")
    command("integrate a.npy --poni b.poni --poses poses.csv --bins 30 --range 35 40 -o a.nxs")
    assert_allclose(stored("a.nxs"), right.intensity, 1e-6)


def test_resuming_refuses_other_poses():
    command(f"{RUN} --poses poses.csv -o a.nxs")
    save_table("poses.csv", POSES | {"rot3": np.arange(6) * 0.01})
    with pytest.raises(AssertionError, match="poses"):
        command(f"{RUN} --poses poses.csv -o a.nxs --resume")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rot2\n1\n2\n", "there are 2 poses for 6 frames"),
        ("rot2\n" + "0\n" * 5 + "25\n", "is 25 for frame 5, more than a turn; for degrees"),
        ("energy\n" + "12400\n" * 6, "name it energy_eV"),
        ("dist\n0.1\n0\n" + "0.1\n" * 4, "in the pose of frame 1, the distance is 0"),
        ("distance\n" + "150\n" * 6, "name its unit, as in distance_mm"),
        ("poni1\n" + "11.3\n" * 6, "name its unit, as in poni1_mm"),
        ("wavelength\n" + "1.54\n" * 6, "is not in metres"),
        ("rot2\n0\n1\n2\n3\n4\n5\n", "name it rot2_deg or rot2_rad"),
        ("rot3\n" + "0\n0.5\n1\n" * 2, "name it rot3_deg or rot3_rad"),
        ("rot1\n" + "0.003\n1.102\n2.198\n" * 2, "name it rot1_deg or rot1_rad"),
        ("distance\n" + "4\n4.5\n" * 3, "name its unit"),
        ("poni1\n" + "0.93\n1.03\n" * 3, "name its unit"),
        ("energy_eV\n" + "12.4\n" * 6, "is far from the geometry's"),
        ("dist,rot_2_deg\n" + "0.1,5\n" * 6, "'rot_2_deg' is no part of a pose; name it rot2"),
        ("Wavelenght (A)\n" + "1\n" * 6, "name it wavelength"),
        ("dist,enrgy\n" + "0.1,12\n" * 6, "name it energy"),
        ("energy,2theta (deg)\n" + "12,0\n12,10\n" * 3, "name it rot2 or rot1"),
        ("rot2_deg,E_keV\n" + "0,12\n0,13\n" * 3, "name it energy"),
        ("dist_inch\n" + "4\n" * 6, "no known unit"),
        ("energy,wavelength_A\n" + "12,1\n" * 6, "gives the wavelength a second time"),
    ],
)
def test_a_wrong_table_is_named_with_its_fault(text, cause):
    Path("bad.csv").write_text(text)
    message = failure(f"{RUN} --poses bad.csv -o a.nxs")
    assert "bad.csv" in message and cause in message


def test_a_table_from_a_spreadsheet_gives_the_same(ai, caplog):
    rows = [f"{k};{60 + 6 * k};{k},5" for k in range(6)]
    Path("b.csv").write_bytes(
        "\r\n".join(["\ufeffScan 12", "Point;Distance (mm);rot2 [°]", *rows]).encode()
    )
    right = ai.integrate1d(
        FRAMES, 30, poses={"dist": np.arange(0.06, 0.091, 0.006), "rot2_deg": np.arange(6) + 0.5}
    )
    assert_allclose(ai.integrate1d(FRAMES, 30, poses="b.csv").intensity, right.intensity, 1e-6)
    assert "passed over: Point" in caplog.text


@pytest.mark.parametrize("angles", [np.arange(6) / 10, np.radians(np.arange(6) * 25)], ids=str)
def test_plausible_radians_and_foreign_columns_pass(ai, angles):
    foreign = dict.fromkeys(["tth", "roi2", "point1", "disp", "time", "theta"], np.arange(6))
    save_table("b.csv", {"rot2": angles} | foreign)
    right = ai.integrate1d(FRAMES, 30, poses={"rot2_deg": np.degrees(angles)})
    assert_allclose(ai.integrate1d(FRAMES, 30, poses="b.csv").intensity, right.intensity, 1e-6)


def test_a_program_s_angles_are_radians(ai):
    found = ai.integrate1d(FRAMES, 30, poses={"rot3": np.arange(6)})
    right = ai.integrate1d(FRAMES, 30, poses={"rot3_rad": np.arange(6)})
    assert_array_equal(found.intensity, right.intensity)


def test_wrong_calls_are_refused(ai):
    for keywords, cause in [
        (dict(poses={"rot_2": np.zeros(6), "dist": 1}), "'rot_2' is no part of a pose"),
        (dict(poses={"dist": [1, 2]}), "2 poses for 6 frames"),
        (dict(poses={"dist": np.ones(6), "rot1": [0, 0]}), "'rot1' has 2 values"),
        (dict(poses={"dist": np.full(6, np.nan)}), "must be a finite number"),
        (dict(poses=POSES, covariance=True, error_model="poisson"), "covariances need one"),
        (dict(poses={"rot2": np.ma.masked_equal(np.arange(6.0), 1)}), "must be a finite number"),
        (dict(planning="never"), "no effect"),
    ]:
        with pytest.raises(ringlet.ArgumentError, match=cause):
            ai.integrate1d(FRAMES, 30, **keywords)
    assert "no pixel lies in" in failure(f"{RUN} --poses poses.csv --range 90 99 -o a.nxs")


@pytest.mark.parametrize("header", ["rot2 (deg)", "# rot2 [degrees]", "rot2 (deg) distance (mm)"])
def test_a_unit_may_follow_a_blank(ai, header):
    rest = " 100" * ("distance" in header)
    Path("b.txt").write_text("\n".join([header, *(f"{k}{rest}" for k in range(6))]))
    right = ai.integrate1d(FRAMES, 30, poses={"rot2": np.radians(np.arange(6))})
    assert_allclose(ai.integrate1d(FRAMES, 30, poses="b.txt").intensity, right.intensity, 1e-6)


def test_notes_tell_of_empty_frames_a_fixed_attenuation_and_a_range_from_the_beam(ai):
    def notes(**options):
        return "\n".join(ai.integrate_files("a.npy", 30, poses=POSES, **options).report.notes)

    assert notes() == ""
    reached = ai.integrate1d(FRAMES, 30, radial_range=(35, 40), poses=POSES).count.any(1).sum()
    assert f"in {6 - reached} frames no pixel lies" in notes(radial_range=(35, 40))
    assert "d_A is infinite at the beam" in notes(unit="d_A")
    ai.detector.sensor = ringlet.detectors.SensorConfig("Si", 450e-6, mu=4000)
    with pytest.raises(ringlet.ArgumentError, match="cannot hold from 12 to 13 keV"):
        notes(sensor_efficiency=True)
    edge = dict(poses={"energy": np.linspace(12, 12.05, 6)}, sensor_efficiency=True)
    assert "stays 4000 per metre" in ai.integrate_files("a.npy", 30, **edge).report.notes[0]
