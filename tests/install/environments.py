"""Virtual environments outside the checkout, and the main job in one of them."""

import sys
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401 (lets h5py read the scan)
import numpy as np
import pyFAI
import pytest
from installing import ROOT, VERSION, run

PIP_VARIABLES = {
    "PIP_CONSTRAINT": (ROOT / "tests/requirements.txt").as_uri(),
    # With the flags of the develop preset, ccache already has every object.
    "CMAKE_ARGS": "-DRINGLET_WARNINGS_AS_ERRORS=ON",
}
LAB6_NM = 0.415683

MAIN_JOB = """
import numpy, ringlet
ai = ringlet.load("scan.poni")
options = {"unit": "q_nm^-1", "radial_range": (10, 40)}
q, single = ai.integrate1d(ringlet.open("scan_master.h5")[0], 600, **options)
_, scan = ai.integrate_files("scan_master.h5", 600, **options)
numpy.savez("python.npz", q=q, single=single, scan=scan)
print(ringlet.__version__)
"""


class Environment:
    def __init__(self, folder: Path) -> None:
        run(sys.executable, "-m", "venv", folder)
        self.folder = folder
        self.interpreter = folder / "bin/python"
        (self.packages,) = folder.glob("lib/python*/site-packages")

    def pip(self, *words: str | Path) -> str:
        return run(self.interpreter, "-m", "pip", *words, **PIP_VARIABLES)

    def install(self, *words: str | Path) -> None:
        self.pip("install", "--no-compile", *words)

    def python(self, code: str, **variables: str) -> str:
        return run(self.interpreter, "-c", code, **variables)

    def ringlet(self, words: str, **variables: str) -> str:
        return run(self.folder / "bin/ringlet", *words.split(), **variables)

    def simulate(self, **variables: str) -> None:
        words = "simulate --detector Pilatus100k --calibrant LaB6 --frames 5 -o scan_master.h5"
        self.ringlet(words, **variables)

    def check_main_job(self, **variables: str) -> None:
        """The command and the package give pyFAI's patterns, with rings where LaB6 has them."""
        self.simulate(**variables)
        words = "integrate scan_master.h5 --poni scan.poni --bins 600 --range 10 40 -o scan.nxs"
        self.ringlet(words, **variables)
        assert self.python(MAIN_JOB, **variables).split() == [VERSION]

        with h5py.File("scan_master.h5") as file:
            frames = file["entry/data/data_000001"][()]
        peer = pyFAI.load("scan.poni")
        options = {"unit": "q_nm^-1", "radial_range": (10, 40), "method": ("bbox", "csr", "cython")}
        results = [peer.integrate1d(frame, 600, **options) for frame in frames]
        expected = np.array([result.intensity for result in results])

        ours = np.load("python.npz")
        q = ours["q"]
        np.testing.assert_allclose(q, results[0].radial, rtol=1e-6)
        with h5py.File("scan.nxs") as file:
            stored = file["entry/data/I"][()]
        # The end bins differ by design: pyFAI gives them all of a pixel that is partly outside.
        for found, wanted in (
            (stored, expected),
            (ours["scan"], expected),
            (ours["single"], expected[0]),
        ):
            np.testing.assert_allclose(found[..., 1:-1], wanted[..., 1:-1], rtol=1e-3)

        mean = ours["scan"].mean(axis=0)
        for order in (1, 2, 3, 4):
            ring = 2 * np.pi * np.sqrt(order) / LAB6_NM
            near = np.abs(q - ring) < 1.5
            centre = np.average(q[near], weights=mean[near] - mean[near].min())
            assert centre == pytest.approx(ring, abs=0.02)
