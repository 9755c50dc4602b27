"""Times `integrate1d` on frames in ordinary NumPy memory. integrate.py runs this beside pyFAI."""

import json
import statistics
import sys
import timeit
from collections.abc import Callable

import numpy as np
import ringlet
from harness import BINS, POLARIZATION

# Far more than any cache holds. A GPU's pipeline needs a longer stack to fill.
FRAMES = {"cpu": 64, "other": 256}


def main() -> None:
    frames, poni, device, output = sys.argv[1:]
    few = np.load(frames)
    stack = np.tile(few, (FRAMES.get(device, FRAMES["other"]) // len(few), 1, 1))
    ai = ringlet.load(poni)
    mask, flat = np.zeros(few.shape[1:], np.int8), np.ones(few.shape[1:], np.float32)

    def integrate(data: np.ndarray, images: bool = False) -> ringlet.Integrate1dResult:
        return ai.integrate1d(
            data,
            BINS,
            error_model="floored",
            polarization_factor=POLARIZATION,
            mask=mask if images else None,
            flat=flat if images else None,
            device=device,
        )

    def per_frame(work: Callable[[], object]) -> float:
        work()
        return statistics.median(timeit.repeat(work, number=1, repeat=7)) / len(stack)

    mask.fill(0)  # pages that were never written all share one cached page
    times = {
        "python_batch": per_frame(lambda: integrate(stack)),
        "python_single": per_frame(lambda: [integrate(frame) for frame in stack]),
        "python_images": per_frame(lambda: [integrate(frame, images=True) for frame in stack]),
    }
    rows = [integrate(stack)[1:], np.stack([integrate(frame)[1:] for frame in few], axis=1)]
    np.save(output, [np.array(patterns)[:, : len(few)] for patterns in rows])
    print(json.dumps(times))


if __name__ == "__main__":
    main()
