"""Each peer doing the reference work in the fastest way that we know. Better ways are welcome.

An engine imports its own packages, so that none pays for another's.
"""

import math
import pickle
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from frame_sources import Frames
from harness import BINS, POLARIZATION, Array, Record
from peers import Setting

Result = tuple[Array, Array | None]


class Engine:
    """Gives a frame's intensity and, if it can, sigma."""

    q: Array
    uncounted_seconds = 0.0  # spent on what a user would do once and not for every scan

    def __init__(self, setting: Setting, frames: Frames, job: Record) -> None:
        import pyFAI

        self.setting = setting
        self.tuning = dict(setting.tuning)
        self.frames = frames
        self.geometry = pyFAI.load(job["poni"])
        self.mask = self.geometry.detector.mask
        self.marker = np.iinfo(frames.dtype).max
        # One array in place of two saves a pass over memory in every frame.
        self.correction = (
            self.geometry.solidAngleArray(frames.shape)
            * self.geometry.polarization(frames.shape, POLARIZATION)
        ).astype(np.float32)
        self.prepare(job)

    def prepare(self, job: Record) -> None:
        raise NotImplementedError

    def __call__(self, index: int) -> Result:
        raise NotImplementedError

    def comparable(self, rows: int) -> Array | None:
        """For the first rows, the bins that should agree with Ringlet's, unless all should."""
        return None

    def sparse_integrator(self, algorithm: str) -> Any:
        integrator = self.geometry.setup_sparse_integrator(
            self.frames.shape, BINS, self.mask, unit="q_nm^-1", split="bbox", algo=algorithm
        )
        self.q = integrator.bin_centers
        return integrator

    def frame_options(self) -> Record:
        from pyFAI.containers import ErrorModel

        dummy = np.float32(self.marker)
        return {"dummy": dummy, "error_model": ErrorModel.POISSON, "solidangle": self.correction}


class Pyfai(Engine):
    """Calls the sparse engines directly, which saves the checks that integrate1d repeats."""

    def prepare(self, job: Record) -> None:
        algorithm, implementation = self.setting.method.split()
        options = self.frame_options()
        if algorithm != "histogram" and implementation == "cython":
            self._integrate = partial(self.sparse_integrator(algorithm).integrate_ng, **options)
            return
        self._integrate = partial(
            self.geometry.integrate1d,
            npt=BINS,
            unit="q_nm^-1",
            method=("bbox", algorithm, implementation),
            flat=options.pop("solidangle"),
            correctSolidAngle=False,
            safe=False,
            **options,
        )
        self.q = self._integrate(self.frames.pixels(0)).radial

    def __call__(self, index: int) -> Result:
        result = self._integrate(self.frames.pixels(index))
        return result.intensity, result.sigma


class PyfaiOpencl(Engine):
    """Keeps the corrections on the device. With silx's decoder, only chunks are uploaded."""

    def prepare(self, job: Record) -> None:
        import pyopencl as cl
        import pyopencl.array
        from pyFAI.opencl.azim_csr import OCL_CSR_Integrator
        from pyFAI.opencl.azim_lut import OCL_LUT_Integrator

        devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
        name = job["opencl"]["name"]
        device = next((one for one in devices if one.name.strip() == name), None)
        if device is None:
            raise LookupError(f"pyopencl does not list {name}")
        algorithm = self.setting.method.split()[0]
        kind = {"csr": OCL_CSR_Integrator, "lut": OCL_LUT_Integrator}[algorithm]
        table = self.sparse_integrator(algorithm).lut
        context = cl.Context([device])
        self._engine = kind(table, self.mask.size, bin_centers=self.q, ctx=context)
        self._options = self.frame_options() | {"solidangle_checksum": 1, "safe": False}
        if algorithm == "csr":
            self._options |= {"out_std": False}
        self._fetch: Callable[[int], Any] = self.frames.pixels
        queue = self._engine.queue
        if self.setting.resident:
            pixels = map(self.frames.pixels, range(self.frames.count))
            self._fetch = [pyopencl.array.to_device(queue, one) for one in pixels].__getitem__
        if self.setting.device_decoding:
            self._prepare_decoder(queue)
        if algorithm == "csr":
            self._tune(device.max_work_group_size)

    def _prepare_decoder(self, queue: Any) -> None:
        import pyopencl as cl
        from silx.opencl.codec.bitshuffle_lz4 import BitshuffleLz4

        size = self.mask.size * self.frames.dtype.itemsize
        self._decoder = BitshuffleLz4(size, self.mask.size, self.frames.dtype, ctx=queue.context)
        self._decoder.queue = queue  # so that integration waits for decoding
        pinned = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, size)
        access = cl.map_flags.READ | cl.map_flags.WRITE
        buffer, _ = cl.enqueue_map_buffer(queue, pinned, access, 0, size, np.uint8)

        def fetch(index: int) -> Any:
            # Only the decoder's walk through the blocks on the device accepts pinned memory.
            if self._pinned:
                return self._decoder(self.frames.chunk(index, buffer), force_unblock_on_device=True)
            return self._decoder(self.frames.chunk(index))

        self._pinned = False
        self._fetch = fetch

    def _tune(self, largest: int) -> None:
        def sum_group(size: int) -> None:
            self._engine.workgroup_size["csr_integrate4"] = (size, size)

        def decoder_group(size: int) -> None:
            self._decoder.block_size = size

        def pinned(choice: int) -> None:
            self._pinned = bool(choice)

        sizes = [size for size in (1, 8, 32, 64, 128, 256, 512, 1024) if size <= largest]
        knobs: list[tuple[Callable[[int], None], list[int]]] = [(sum_group, sizes)]
        if self.setting.device_decoding:
            knobs += [(decoder_group, sizes), (pinned, [0, 1])]
        self(0)
        start = time.perf_counter()
        for apply, choices in knobs:
            name = apply.__name__.replace("_", " ")
            if name not in self.tuning:
                self.tuning[name] = self._search(apply, choices)
            apply(self.tuning[name])
        self.uncounted_seconds = time.perf_counter() - start

    def _search(self, apply: Callable[[int], None], sizes: Iterable[int]) -> int:
        import pyopencl as cl

        expected = self(0)[0]
        seconds = {}
        for size in sizes:
            apply(size)
            try:
                self(1 % self.frames.count)  # so that a kernel that does nothing is noticed
                if not np.allclose(self(0)[0], expected, rtol=1e-4):
                    continue
            except cl.Error:
                continue  # more than this kernel can have
            start, calls = time.perf_counter(), 0
            while time.perf_counter() < start + 0.1:
                self(calls % self.frames.count)
                calls += 1
            seconds[size] = (time.perf_counter() - start) / calls
        return min(seconds, key=seconds.__getitem__)

    def __call__(self, index: int) -> Result:
        result = self._engine.integrate_ng(self._fetch(index), **self._options)
        return result.intensity, result.sigma


class Bslz4ToSparse(Engine):
    """Multiplies by pyFAI's matrix while it decodes, and lists the pixels above a cut.

    With the cut just under the markers, that list is what must be taken out of the sums again.
    """

    def prepare(self, job: Record) -> None:
        from bslz4_to_sparse import chunk2sparseCSC
        from scipy.sparse import csc_matrix

        table = self.sparse_integrator("csc")
        self._matrix = csc_matrix(
            (table.data, table.indices, table.indptr), shape=(BINS, self.mask.size)
        )
        self._normalization = self._matrix @ self.correction.ravel().astype(np.float64)
        active = (self.mask == 0).astype(np.uint8)
        self._decode = chunk2sparseCSC(active, self._matrix, self.frames.dtype)
        self._buffer = np.empty(self.mask.size * self.frames.dtype.itemsize, np.uint8)
        self._decode.values.fill(0)
        self._cut = min(self.marker, 2**31) - 1

    def __call__(self, index: int) -> Result:
        chunk = self.frames.chunk(index, self._buffer)
        count, (values, places), signal = self._decode(chunk, self._cut)
        if not isinstance(count, int):
            # For uint32 the package returns no usable count, but the list ends at a low value.
            count = int(np.argmin(values[: 1 << 16] > self._cut))
        starts = self._matrix.indptr[places[:count]]
        lengths = self._matrix.indptr[places[:count] + 1] - starts
        owner = np.repeat(np.arange(count), lengths)
        entries = np.arange(len(owner)) + (starts + lengths - np.cumsum(lengths))[owner]
        bins, weights = self._matrix.indices[entries], self._matrix.data[entries]
        excess = np.bincount(bins, weights * values[owner].astype(np.float64), BINS)
        lost = np.bincount(bins, weights * self.correction.ravel()[places[owner]], BINS)
        values[:count] = 0
        return (signal - excess) / (self._normalization - lost), None


class Midas(Engine):
    """Its fastest mode, in float32 and with one azimuthal bin. It splits pixels by their area."""

    def prepare(self, job: Record) -> None:
        import midas_integrate as midas
        import torch

        self.q = np.linspace(job["q"][0], job["q"][1], BINS)
        # MIDAS has a program of its own that maps a geometry once, ahead of any scan.
        stored = Path(job["output"]).with_name("midas-map.pickle")
        if not stored.exists():
            start = time.perf_counter()
            stored.write_bytes(pickle.dumps(self._build_map()))
            self.uncounted_seconds = time.perf_counter() - start
        rows, columns = self.frames.shape
        matrix = midas.build_csr(
            pickle.loads(stored.read_bytes()),
            n_r=BINS,
            n_eta=1,
            n_pixels_y=columns,
            n_pixels_z=rows,
            device=self.setting.method,
            build_modes=("floor",),
            pixel_weights="fraction",
        )

        # PyTorch would narrow the indices again in every product.
        wide = matrix.csr_floor
        matrix.csr_floor = torch.sparse_csr_tensor(
            wide.crow_indices().int(), wide.col_indices().int(), wide.values(), wide.shape
        )

        def sums(image: Array) -> Array:
            pixels = torch.from_numpy(image).to(matrix.device)
            result: Array = midas.integrate(pixels, matrix, normalize=False).cpu().numpy()
            return result.ravel()

        self._sums = sums
        self._normalization = sums(self.correction)

    def _build_map(self) -> Any:
        import midas_integrate as midas

        geometry, beam = self.geometry, self.geometry.getFit2D()
        step = (self.q[1] - self.q[0]) / 10
        low = max(self.q[0] / 10 - step / 2, 1e-12)
        parameters = midas.IntegrationParams(
            NrPixelsY=self.frames.shape[1],
            NrPixelsZ=self.frames.shape[0],
            pxY=geometry.pixel2 * 1e6,
            pxZ=geometry.pixel1 * 1e6,
            Lsd=beam["directDist"] * 1e3,
            BC_y=beam["centerX"] - 0.5,
            BC_z=beam["centerY"] - 0.5,
            ty=math.degrees(geometry.rot2),
            tz=-math.degrees(geometry.rot1),
            Wavelength=geometry.wavelength * 1e10,
            QMin=low,
            QMax=low + step * (BINS - 1e-6),
            QBinSize=step,
            EtaBinSize=360.0,
        )
        return midas.build_map(parameters, mask=self.mask.astype(np.float64)).as_pixel_map()

    def __call__(self, index: int) -> Result:
        return self._sums(self.frames.pixels(index)) / self._normalization, None

    def comparable(self, rows: int) -> Array:
        markers = (self.frames.pixels(index) == self.marker for index in range(min(rows, 8)))
        clean = np.array([self._sums(one.astype(np.float32)) == 0 for one in markers])
        # MIDAS cuts pixels along arcs, and Ringlet as pyFAI does. That shows close to the beam.
        clean[:, :50] = False
        return clean


ENGINES: dict[str, type[Engine]] = {
    "pyfai": Pyfai,
    "opencl": PyfaiOpencl,
    "bslz4": Bslz4ToSparse,
    "midas": Midas,
}
