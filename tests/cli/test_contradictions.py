"""Settings that the frames contradict: the wavelength, the orientation and the mask."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import call, edf_bytes, flat_frames, pattern, real_data, refused, run, write_poni

PLAIN = "--split none --no-solid-angle"


def test_a_wavelength_that_the_frames_contradict():
    run("simulate --detector Pilatus100k -o s_master.h5")
    right = pattern("s_master.h5 --poni s.poni")
    text = Path("s.poni").read_text()
    Path("old.poni").write_text(text.replace("7e-11", "1e-10"))
    message = refused(1, "integrate s_master.h5 --poni old.poni -o x.xy")
    assert all(word in message for word in ("s_master.h5", "0.7 Å", "1 Å", "--wavelength"))
    assert_array_equal(pattern("s_master.h5 --poni old.poni --wavelength 0.7"), right)
    assert_allclose(pattern("s_master.h5 --poni old.poni --wavelength 1")[0], right[0] * 0.7, 1e-6)
    assert_allclose(pattern("s_master.h5 --wavelength 1.4")[0], right[0] / 2, 1e-6)
    Path("near.poni").write_text(text.replace("7e-11", "7.3e-11"))
    run("integrate s_master.h5 --poni near.poni")
    assert "unit" in refused(2, "integrate s_master.h5 --poni s.poni --wavelength 7e-11")


def test_every_file_of_a_series_must_record_the_geometrys_wavelength():
    write_poni()
    for name, wavelength in (("a", 1.01e-10), ("b", 0.5e-10)):
        Path(f"{name}.edf").write_bytes(edf_bytes(flat_frames(1), WaveLength=wavelength))
    message = refused(1, "integrate a.edf b.edf --poni g.poni -o x.nxs")
    assert "b.edf: records a wavelength of 0.5" in message


@pytest.mark.parametrize(("name", "units"), [("wavelength", "angstrom"), ("energy", "keV")])
def test_an_energy_scan_needs_poses(name, units):
    write_poni()
    wavelengths = np.array([1, 1.01, 1.02])
    with h5py.File("x.h5", "w") as file:
        file["entry/data/data"] = flat_frames([1, 1, 1])
        beam = file.create_group("entry/instrument/beam")
        beam[f"incident_{name}"] = wavelengths if name == "wavelength" else 12.398 / wavelengths
        beam[f"incident_{name}"].attrs["units"] = units
    words = "integrate x.h5 --poni g.poni"
    message = refused(1, words)
    assert "x.h5" in message and "2%" in message and "--poses" in message
    np.savetxt("p.csv", wavelengths, header="wavelength_A", comments="")
    for way_out in ("--poses p.csv", "--wavelength 1", "--unit 2th_deg"):
        run(words, way_out)


def test_an_orientation_that_is_not_stated_is_tested():
    rows, columns = np.indices((100, 100)) + 0.5
    np.save("f", np.where(abs(np.hypot(rows - 35, columns - 50) - 25) < 1, 100, 0)[::-1])
    write_poni(Poni1=0.035, Poni2=0.05)
    words = f"f.npy --poni g.poni --unit r_mm --range 0 60 --bins 60 {PLAIN}"
    message = refused(1, "integrate", words)
    assert "f.npy" in message and "--orientation 2" in message
    np.save("blank", np.zeros((100, 100), int))
    assert "--orientation 2" in refused(1, "integrate blank.npy", words)
    assert_array_equal(pattern(words, "--orientation 2")[1, 23:27], [0, 100, 100, 0])
    assert np.nanmax(pattern(words, "--orientation 3")[1]) < 50
    write_poni(Poni1=0.065, Poni2=0.05)
    assert_array_equal(pattern(words)[1, 23:27], [0, 100, 100, 0])
    assert "orientation" in refused(2, "integrate", words, "--orientation 5")


@pytest.mark.parametrize("flags", ["--flip-mask", "--invert-mask", "--flip-mask --invert-mask"])
@pytest.mark.parametrize("model", [{}, dict(Detector="Pilatus100k", Detector_config="{}")])
def test_a_mask_that_fits_only_turned(flags, model):
    write_poni(**model)
    frame = np.full((195, 487), 10, "i4")
    frame[4:10, 20:30] = 100_000
    frame[tuple(np.random.default_rng(0).integers((20, 0), (90, 487), (30, 2)).T)] = -2
    np.save("f", frame)
    np.save("right", frame != 10)
    turned = (frame != 10)[:: -1 if "flip" in flags else 1]
    np.save("turned", ~turned if "invert" in flags else turned)
    words = f"f.npy --poni g.poni --bins 1 {PLAIN}"
    message = refused(1, "integrate", words, "--mask turned.npy")
    assert "turned.npy" in message
    assert all((flag in message) == (flag in flags) for flag in ("--flip-mask", "--invert-mask"))
    assert pattern(words, "--mask turned.npy", flags)[1] == 10
    assert pattern(words, "--mask right.npy")[1] == 10
    assert "leave out" in refused(1, "integrate", words, "--mask right.npy", flags)
    run("integrate", words, "--mask turned.npy --force-mask")
    assert "--mask" in refused(2, "integrate", words, flags)


def test_a_mask_of_positive_values_is_not_inverted():
    write_poni()
    frame = np.rint(np.random.default_rng(0).normal(0, 1, (200, 200))).astype("i2")
    np.save("f", frame)
    np.save("mask", frame >= 0)
    found = pattern("f.npy --poni g.poni --bins 1 --mask mask.npy", PLAIN)[1]
    assert_allclose(found, frame[frame < 0].mean(), rtol=1e-6)


def test_the_real_cases_need_no_dummy():
    for case in sorted((real_data() / "cases").iterdir()):
        arguments = json.loads((case / "case.json").read_text())["arguments"]
        plain = [word for word in arguments if not word.startswith("--dummy")]
        found, expected = (
            call("integrate", *words, "--frames 0 --split none -q", cwd=case)
            for words in (plain, arguments)
        )
        assert (found.returncode, found.stderr) == (0, ""), case
        assert_array_equal(
            *(np.loadtxt(each.stdout.splitlines()) for each in (found, expected)), str(case)
        )
