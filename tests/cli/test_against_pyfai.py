"""Real frames against pyFAI's recorded results, and random ones against pyFAI itself."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import Array, real_data, run, scan, write_poni

CASES = [
    "agbh-adsc-quantum",
    "agbh-mar345",
    "alloy-pixium-dls",
    "ceo2-bruker-photon3",
    "ceo2-mec-quad0",
    "ceo2-pilatus1m-dioptas",
    "ceo2-pilatus2m-hdf5",
    "empty-eiger2-9m-biocat",
    "lab6-pilatus100k-ssrl",
    "lab6-pilatus300kw-ssrl",
    "mx-pilatus6m-cbf",
    "waxs-eiger2-xeuss-edf",
]
TOLERANCE = {"bbox": 2e-4, "full": 1e-3}


def assert_agrees(found: Array, expected: Array, tolerance: float) -> None:
    """Rows are position, intensity, sigma and, in `expected`, the pixel count."""
    assert found.shape[1] == expected.shape[1]
    kept = expected[3] >= 20
    kept[[0, -1]] = False
    assert kept.mean() > 0.5
    position, intensity, sigma, _ = expected[:, kept]
    found = found[:, kept]
    assert np.all(np.abs(found[0] - position) <= 1e-6 * np.abs(position).max())
    scale = np.abs(intensity) + np.median(np.abs(intensity))
    assert np.all(np.abs(found[1] - intensity) <= tolerance * scale)
    assert np.all(np.abs(found[2] - sigma) <= tolerance * sigma)


@pytest.mark.parametrize("split", ["bbox", "full"])
@pytest.mark.parametrize("case", CASES)
def test_real_frames(case: str, split: str, device: str, tmp_path: Path) -> None:
    folder = real_data() / "cases" / case
    arguments = json.loads((folder / "case.json").read_text())["arguments"]
    arguments[arguments.index("--errors") + 1] = "floored"  # pyFAI's "poisson"
    output = tmp_path / "pattern.xye"
    options = f"--split {split} --frames 0:1 --device {device}"
    run("integrate", *arguments, options, "-o", output, cwd=folder)
    expected = np.loadtxt(folder / f"expected-{split}.txt").T
    assert_agrees(np.loadtxt(output).T, expected, TOLERANCE[split])


@pytest.mark.parametrize("seed", range(8))
def test_random_setups(seed: int, device: str) -> None:
    pyfai = pytest.importorskip("pyFAI")
    random = np.random.default_rng(seed)
    shape = (int(random.integers(150, 220)), int(random.integers(150, 220)))
    split = ["bbox", "full"][seed // 4]
    unit = ["q_nm^-1", "2th_deg", "r_mm"][seed % 3]
    config = {"pixel1": 1e-4, "pixel2": 1.3e-4, "max_shape": shape, "orientation": 1 + seed % 4}
    write_poni(
        Detector_config=json.dumps(config),
        Distance=random.uniform(0.03, 0.06),
        Poni1=random.uniform(0.004, 0.011),
        Poni2=random.uniform(0.004, 0.015),
        **{f"Rot{axis}": random.uniform(-0.1, 0.1) for axis in (1, 2, 3)},
    )
    rows, columns = np.indices(shape)
    frame = random.poisson(200 + 150 * np.sin(rows / 9) * np.cos(columns / 13)).astype(np.int32)
    darks = random.uniform(0, 20, (3, *shape)).astype(np.float32)
    flat = random.uniform(0.7, 1.3, shape).astype(np.float32)
    mask = random.random(shape) < 0.1
    polarization = random.uniform(-1, 1)
    for name, image in {"frame": frame, "dark": darks, "flat": flat, "mask": mask}.items():
        np.save(name, image)

    result = scan(
        "frame.npy --poni g.poni --dark dark.npy --flat flat.npy --mask mask.npy --bins 60",
        f"--polarization {polarization} --normalization 2.5 --errors floored",
        f"--unit {unit} --split {split} --device {device}",
    )
    peer = pyfai.load("g.poni").integrate1d(
        frame,
        60,
        unit=unit,
        method=(split, "csr", "cython"),
        dark=darks.mean(axis=0),
        flat=flat,
        mask=mask,
        polarization_factor=polarization,
        normalization_factor=2.5,
        error_model="poisson",
    )
    found = np.array([result["data/radial_axis"], result["data/I"][0], result["data/I_errors"][0]])
    expected = np.array([peer.radial, peer.intensity, peer.sigma, peer.count])
    assert_agrees(found, expected, TOLERANCE[split])
