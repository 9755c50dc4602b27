"""Options, corrections, text output and errors of `ringlet integrate`, on single frames."""

import gzip
import os
import resource
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import (
    INNER,
    RINGS,
    command_line,
    edf_bytes,
    flat_frames,
    pattern,
    refused,
    run,
    scan,
    write_poni,
)

FRAME = "frame.npy --poni g.poni"


@pytest.fixture(autouse=True)
def frame_and_geometry(scratch_folder: None) -> None:
    write_poni()
    np.save("frame", flat_frames(100))


def test_text_output(device: str) -> None:
    options = f"{FRAME} {RINGS} --errors poisson --device {device}"
    result = run("integrate", options, "-o x.xye")
    assert result.stdout == ""
    assert "1 frame in" in result.stderr and f"frames/s on {device}" in result.stderr
    text = Path("x.xye").read_text()
    for line in ("format: ringlet pattern 1", "input: frame.npy", "Distance: 0.1", "split: none"):
        assert f"# {line}\n" in text
    assert f"# device: {device}" in text and "# columns: r_mm intensity sigma\n" in text
    assert_array_equal(np.loadtxt("x.xye"), [[0.5, 100, 5], [1.5, 100, 3.5355339], [2.5, 100, 5]])

    printed = run("integrate", options, "--quiet")
    assert (printed.stdout, printed.stderr) == (text, "")


def test_defaults() -> None:
    q, intensity = pattern(FRAME)
    assert len(q) == 1000
    corner = 4 * np.pi / 0.1 * np.sin(np.arctan(np.hypot(2, 2) / 100) / 2)
    assert q[-1] == pytest.approx(corner, rel=0.05)
    assert intensity[-1] == pytest.approx(100 * (1 + 2 * 0.015**2) ** 1.5, rel=1e-6)


@pytest.mark.parametrize(
    ("words", "counts"),
    [
        ("--bins 3 --range -0.5 2.5", [0, 4, 12]),
        ("--bins 1 --range -.5 1e1 --sector -30 30", [2]),
        ("--bins 1 --range 0 3 --sector 100 -100", [8]),
        ("--log-bins 3 --range 0.5 4", [4, 8, 4]),
        ("--edges edges.txt", [4, 8, 4]),
        ("--bins 010 --range 0 10", [4, 8, 4, 0, 0, 0, 0, 0, 0, 0]),
    ],
)
def test_bins(words: str, counts: list[int]) -> None:
    Path("edges.txt").write_text("0.5\n1\n2\n4\n")
    result = scan(FRAME, "--unit r_mm --split none --save-sums", words)
    assert_array_equal(result["sums/count"][0], counts)
    assert_array_equal(np.isnan(result["data/I"][0]), np.equal(counts, 0))


@pytest.mark.parametrize(
    "words", ["--dummy -2", "--dummy=-2", "--dummy-tolerance 1.5 --dummy -1", "--mask a.npy"]
)
def test_a_pixel_is_left_out(words: str) -> None:
    frame = flat_frames(10, np.int32)
    frame[1, 1] = -2
    np.save("frame", frame)
    np.save("a", (frame < 0) * 256)
    assert_array_equal(pattern(words, FRAME, RINGS)[1], 10)
    assert pattern(FRAME, RINGS)[1][0] == 7


def test_masks_add_to_each_other_and_to_the_gaps() -> None:
    write_poni(Detector="Pilatus300k", Detector_config="{}")
    np.save("frame", np.ones((619, 487), np.uint16))
    for name, row in (("a", 0), ("b", 1)):
        np.save(name, np.indices((619, 487))[0] == row)
    result = scan(FRAME, "--mask a.npy --mask b.npy --split none --bins 1 --save-sums")
    assert result["sums/count"].item() == (3 * 195 - 2) * 487


def test_darks_and_flats_are_averaged_without_their_markers(device: str) -> None:
    frame = flat_frames(100)
    frame[1, 1:3] = 5000
    darks, flat = flat_frames([10, 20]), flat_frames(3, np.float32)
    darks[1, 1, 1] = 65535
    flat[1, 2] = -7
    np.save("frame", frame)
    np.save("darks", darks)
    np.save("dark", flat_frames(30))
    Path("flats").mkdir()
    Path("flats/1.edf").write_bytes(edf_bytes(flat, Dummy=-7))
    np.save("flats/2", flat_frames(1))
    np.save("absorption", flat_frames(0.5, np.float64))
    options = "--dark darks.npy dark.npy --flat flats --absorption absorption.npy --normalization 4"
    result = scan(FRAME, RINGS, options, "--save-sums --device", device)
    assert_allclose(result["data/I"][0], (100 - 20) / 2 / 0.5 / 4)
    assert_array_equal(result["sums/count"][0], [2, 8, 4])


def test_a_dummy_of_zero_spares_the_dark() -> None:
    np.save("dark", flat_frames(0))
    assert_array_equal(pattern(FRAME, RINGS, "--dummy 0 --dark dark.npy")[1], 100)


def test_double_precision(device: str) -> None:
    np.save("frame", flat_frames(2**24 + 1, np.uint32))
    np.save("dark", flat_frames(2**24, np.uint32))
    options = f"--dark dark.npy --precision double --device {device}"
    assert_array_equal(pattern(FRAME, RINGS, options)[1], 1)


def test_azimuthal_errors() -> None:
    frame = flat_frames(0)
    frame[INNER] = [[1, 2], [3, 4]]
    np.save("frame", frame)
    assert_allclose(pattern(FRAME, RINGS, "--errors azimuthal")[1:, 0], [2.5, 0.559017], 1e-6)


def test_plots_replace_the_printed_pattern() -> None:
    assert run("integrate", FRAME, "--errors poisson --plot p.png").stdout == ""
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    run("integrate", FRAME, "--plot p.svg -o p.xy")
    assert ElementTree.parse("p.svg").getroot().tag.endswith("svg") and Path("p.xy").exists()


def test_profile(device: str) -> None:
    table = run("integrate", FRAME, "--profile --profile-log log.txt --device", device).stderr
    assert "build plan" in table and "build plan" in Path("log.txt").read_text()
    assert ("kernel" in table) == (device != "cpu")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--bins 0", "bins"),
        ("--bins -5", "--bins"),
        ("--bins 2.5", "--bins"),
        ("--bins 5 --bins 6", "--bins"),
        ("--bins 5 --log-bins 5", "--log-bins"),
        ("--edges e.txt --range 0 1", "edges"),
        ("--unit furlong", "furlong"),
        ("--range 2 2", "empty"),
        ("--range 3 1", "lower first"),
        ("--range 1", "--range"),
        ("--range 0,5 2", "0,5"),
        ("--range 0 nan", "nan"),
        ("--unit r_mm --range 50 60", "0.707107 to 2.12132"),
        ("--split none --sector 1 2", "azimuths"),
        ("--log-bins 5 --range 0 1", "above 0"),
        ("--split most", "full or exact"),
        ("--errors variance", "poisson"),
        ("--precision half", "double"),
        ("--polarization 2", "-1 to 1"),
        ("--normalization 0", "normalization"),
        ("--dummy-tolerance 1", "--dummy"),
        ("--dummy 1 --dummy-tolerance -1", "tolerance"),
        ("--device fpga", "fpga"),
        ("--device opencl:x", "opencl:x"),
        ("--frames 1:", "hold 1"),
        ("--frames a:b", "FIRST:END"),
        ("--frames ::0", "FIRST:END"),
        ("--sum 0", "--sum"),
        ("--sum 2 --errors azimuthal", "azimuthal"),
        ("--resume", "NeXus"),
        ("--save-sums", "NeXus"),
        ("--plot p.gif", ".svg"),
        ("--mask --overwrite", "--mask"),
        ("--colour", "--colour"),
    ],
)
def test_wrong_calls(words: str, cause: str) -> None:
    assert cause in refused(2, "integrate", FRAME, "-o x.xy", words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--azimuth-bins 0 -o x.nxs", "at least 1"),
        ("--azimuth-bins 4", "standard output: a cake"),
        ("--azimuth-bins 4 -o x.xy", "x.xy: a cake"),
        ("--azimuth-bins 4 -o x.nxs --output-1d ./x.nxs", "another name"),
        ("--azimuth-bins 4 -o x.nxs --output-1d y.edf", "y.edf: an image holds a cake"),
        ("--azimuth-bins 4 -o x.nxs --cansas", "1D patterns"),
        ("--azimuth-bins 4 -o x.nxs --azimuth-cut 0 --sector 0 90", "no effect"),
        ("--azimuth-cut 180", "no effect"),
        ("--azimuth-cut 90", "0 or 180"),
        ("--output-1d y.xy", "beside a cake"),
        ("--map qy_nm^-1 4 --within qx_nm^-1 0 1", "unit of --map"),
        ("--unit chi_deg --within r_mm 50 60", "0.707107 to 2.12132 in r_mm"),
        ("--incidence 0", "qip or qoop"),
        ("--clip-rounds 2", "--average sigma-clip"),
        ("--average sigma-clip --quantiles 0 1", "--average median"),
        ("--covariance", "errors"),
        ("--covariance --errors counts --split none", "no effect"),
        ("--covariance --errors counts --plot x.png", "name an output"),
        ("--covariance --errors counts -o x.chi", "no place"),
        ("--errors counts -o x.fxye", "2th_deg"),
        ("--unit 2th_deg -o x.fxye", "sigma"),
        ("--unit 2th_deg --cansas -o x.h5", "q_nm^-1"),
        ("--poni g.poni", "2 geometries need 2 inputs"),
    ],
)
def test_flags_and_outputs_that_do_not_fit(words: str, cause: str) -> None:
    assert cause in refused(2, "integrate", FRAME, words)


def test_an_unknown_kind_of_output_is_a_wrong_call() -> None:
    assert ".xye" in refused(2, "integrate", FRAME, "-o x.csv")


def test_an_empty_word_is_not_a_flag_left_out() -> None:
    result = subprocess.run([*command_line("integrate", FRAME, "--dark"), ""], capture_output=True)
    assert result.returncode == 2 and b"--dark" in result.stderr


@pytest.mark.parametrize("output", ["-o x.xy --plot x.png", "-o x.nxs"])
@pytest.mark.parametrize(
    ("words", "causes"),
    [
        ("absent.npy --poni g.poni", ["absent.npy"]),
        ("short.npy --poni g.poni", ["short.npy", "truncated"]),
        ("short.npy.gz --poni g.poni", ["short.npy.gz", "truncated"]),
        ("frame.npy short.npy --poni g.poni", ["short.npy", "truncated"]),
        ("frame.npy wide.npy --poni g.poni", ["wide.npy", "4 x 6", "4 x 4"]),
        ("frame.npy turned.npy --poni g.poni", ["turned.npy", "2 x 8", "4 x 4"]),
        ("g.poni --poni g.poni", ["g.poni", "not frames"]),
        ("frame.npy", ["frame.npy", "--poni"]),
        ("frame.npy --poni absent.poni", ["absent.poni"]),
        ("frame.npy --poni colourless.poni", ["colourless.poni", "wavelength", "2th_deg"]),
        ("frame.npy --poni spline.poni", ["spline.poni", "spline"]),
        ("frame.npy --poni pilatus.poni", ["frame.npy", "pilatus.poni", "4 x 4", "195 x 487"]),
        (f"{FRAME} --mask wide.npy", ["wide.npy", "mask", "4 x 6", "4 x 4"]),
        (f"{FRAME} --dark frame.npy wide.npy", ["wide.npy", "dark", "4 x 6", "4 x 4"]),
        (f"{FRAME} --flat wide.npy", ["wide.npy", "flat", "4 x 6", "4 x 4"]),
        (f"{FRAME} --flat zeros.npy", ["zeros.npy", "no usable pixel"]),
        (f"{FRAME} --mask zeros.npy", ["zeros.npy", "2 frames"]),
        (f"{FRAME} --mask frame.npy", ["frame.npy", "every pixel is masked"]),
        (f"{FRAME} --mask frame.npy --range 0 1", ["frame.npy", "every pixel is masked"]),
        (f"{FRAME} --edges falling.txt", ["falling.txt", "rise"]),
        (f"{FRAME} --device opencl:99", ["OpenCL device"]),
    ],
)
def test_bad_files(words: str, causes: list[str], output: str) -> None:
    whole = Path("frame.npy").read_bytes()
    Path("short.npy").write_bytes(whole[:-5])
    Path("short.npy.gz").write_bytes(gzip.compress(whole)[:-12])
    np.save("wide", np.ones((4, 6), np.uint16))
    np.save("turned", np.ones((2, 8), np.uint16))
    np.save("zeros", flat_frames([0, 0]))
    Path("falling.txt").write_text("3\n2\n")
    write_poni("colourless.poni", Wavelength=None)
    write_poni("spline.poni", SplineFile="frelon.spline")
    write_poni("pilatus.poni", Detector="Pilatus100k", Detector_config="{}")
    message = refused(1, "integrate", words, output)
    assert all(cause in message for cause in causes), message


@pytest.mark.parametrize("words", ["-o x.xy", "-o x.nxs", "--plot x.png", "--profile-log x.log"])
def test_existing_output_needs_overwrite(words: str) -> None:
    target = Path(words.split()[1])
    target.write_text("precious")
    message = refused(1, "integrate", FRAME, words)
    assert target.name in message and "--overwrite" in message
    run("integrate", FRAME, words, "--overwrite")
    assert target.read_bytes() != b"precious"
    assert "nowhere" in refused(1, "integrate", FRAME, words.replace("x.", "nowhere/x."))


@pytest.mark.parametrize("victim", ["frame.npy", "g.poni", "mask.npy", "edges.txt"])
@pytest.mark.parametrize("words", ["-o x.dat", "-o x.h5", "--plot x.png", "--profile-log x.log"])
def test_an_output_never_replaces_an_input(victim: str, words: str) -> None:
    np.save("mask", flat_frames(0))
    Path("edges.txt").write_text("0 1 2\n")
    os.symlink(victim, words.split()[1])
    options = "--mask mask.npy --edges edges.txt --overwrite"
    assert "also an input" in refused(1, "integrate", FRAME, options, words)


def test_a_full_disk_leaves_no_text() -> None:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    assert "x.xy" in refused(1, "integrate", FRAME, "-o x.xy", preexec_fn=limit)
    with open("/dev/full", "w") as full:
        result = subprocess.run(
            command_line("integrate", FRAME), stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == 1 and "standard output" in result.stderr


def test_a_reader_that_leaves_gets_no_complaint() -> None:
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run(
        command_line("integrate", FRAME), stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (result.returncode, result.stderr) == (1, b"")


def test_odd_names_stay_on_their_line() -> None:
    name = Path(os.fsdecode(b"two\nlines \xff.npy"))
    assert "two" in refused(1, "integrate", name, "--poni g.poni")
    os.rename("frame.npy", name)
    assert pattern(name, "--poni g.poni", RINGS).shape == (2, 3)
    assert_array_equal(scan(name, "--poni g.poni", RINGS)["data/I"], 100)
