"""The least that a user of pyFAI runs to get one pattern. integrate.py times the whole process.

first_pattern.py FRAME PONI OUTPUT ALGORITHM BINS POLARIZATION
"""

import sys

import numpy as np
import pyFAI

frame, poni, output, algorithm, bins, polarization = sys.argv[1:]
result = pyFAI.load(poni).integrate1d(
    np.load(frame),
    int(bins),
    unit="q_nm^-1",
    method=("bbox", algorithm, "cython"),
    polarization_factor=float(polarization),
    error_model="poisson",
)
np.savetxt(output, np.column_stack([result.radial, result.intensity, result.sigma]))
