"""pystencils and lbmpy with OpenMP, in each setting that may be their fastest."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import lbmpy
import numpy as np
import pystencils as ps
from lbmpy.advanced_streaming import LBMPeriodicityHandling, Timestep
from lbmpy.macroscopic_value_kernels import macroscopic_values_getter, macroscopic_values_setter
from work import RATE, SPEED, VISCOSITY, Array, Solver, phases

Maker = Callable[[], Solver]

PLAIN = "the compiler's vectors"


def _config(dtype: Any, vectors: str, rows: int | None = None) -> Any:
    config = ps.CreateKernelConfig(target=ps.Target.CurrentCPU, default_dtype=np.dtype(dtype).name)
    config.cpu.openmp.enable = True
    if vectors != PLAIN:
        config.cpu.vectorize.enable = True
        config.cpu.vectorize.assume_inner_stride_one = True
        config.cpu.vectorize.assume_aligned = True
        config.cpu.vectorize.use_nontemporal_stores = vectors == "streaming stores"
    if rows:
        config.cpu.loop_blocking = (None, rows, None)
    return config


def _handling(size: int) -> Any:
    return ps.create_data_handling((size,) * 3, periodicity=True, default_layout="fzyx")


def _diagonal(values: Array) -> Array:
    return np.array(np.einsum("iii->i", values))


def _stencil(size: int, dtype: Any, vectors: str, rows: int | None) -> Solver:
    dh = _handling(size)
    u, v = (dh.add_array(name, dtype=dtype, alignment=64) for name in "uv")
    dh.fill("v", 0, ghost_layers=True)
    dh.cpu_arrays["u"][...] = np.sin(sum(phases(size, np.ogrid[(slice(-1, size + 1),) * 3])))
    around = sum(u.neighbor(axis, step) for axis in range(3) for step in (-1, 1))
    rule = ps.Assignment(v.center, (1 - 6 * RATE) * u.center + RATE * around)
    kernel = ps.create_kernel([rule], _config(dtype, vectors, rows)).compile()
    synchronize = dh.synchronization_function(["u"], stencil="D3Q7")

    def run(synchronizes: bool) -> None:
        for _ in range(2):
            if synchronizes:
                synchronize()
            dh.run_kernel(kernel)
            dh.swap("u", "v")

    setting = vectors + f", blocks of {rows} rows" * bool(rows)
    return Solver(
        setting,
        partial(run, True),
        partial(run, False),
        lambda: None,
        lambda: _diagonal(dh.gather_array("u")),
    )


def _fluid(size: int, dtype: Any, vectors: str, pattern: str) -> Solver:
    dh = _handling(size)
    stencil = lbmpy.LBStencil(lbmpy.Stencil.D3Q19)
    names = ["f", "g"] if pattern == "pull" else ["f"]
    fields = [dh.add_array(name, 19, dtype=dtype, alignment=64) for name in names]
    velocity = dh.add_array("velocity", 3, dtype=dtype)
    for name in [*names, "velocity"]:
        dh.fill(name, 0, ghost_layers=True)
    _, y, z = phases(size, np.ogrid[(slice(-1, size + 1),) * 3])
    dh.cpu_arrays["velocity"][..., 0] = SPEED * np.sin(y + z)

    times = [Timestep.BOTH] * 2 if pattern == "pull" else [Timestep.EVEN, Timestep.ODD]
    method = partial(
        lbmpy.LBMConfig,
        stencil=stencil,
        relaxation_rate=1 / (3 * VISCOSITY + 0.5),
        compressible=True,
        streaming_pattern=pattern,
    )
    options = lbmpy.LBMOptimisation(
        symbolic_field=fields[0], symbolic_temporary_field=fields[-1], cse_global=True
    )
    rules = [
        lbmpy.create_lb_update_rule(lbm_config=method(timestep=t), lbm_optimisation=options)
        for t in times
    ]
    kernels = [ps.create_kernel(rule, _config(dtype, vectors)).compile() for rule in rules]
    where = {"pdfs": fields[0], "streaming_pattern": pattern, "previous_timestep": times[1]}
    setter = macroscopic_values_setter(rules[0].method, 1, velocity.center_vector, **where)
    dh.run_kernel(ps.create_kernel(setter, _config(dtype, PLAIN)).compile())
    reader = macroscopic_values_getter(rules[0].method, None, velocity.center_vector, **where)
    getter = ps.create_kernel(reader, _config(dtype, PLAIN)).compile()
    synchronize = LBMPeriodicityHandling(stencil, dh, "f", streaming_pattern=pattern)

    def run(synchronizes: bool) -> None:
        for kernel, before in zip(kernels, times[::-1], strict=True):
            if synchronizes:
                synchronize(before)
            dh.run_kernel(kernel)
            if pattern == "pull":
                dh.swap("f", "g")

    def answer() -> Array:
        synchronize(times[1])
        dh.run_kernel(getter)
        return _diagonal(dh.gather_array("velocity")[..., 0]) / SPEED

    return Solver(
        f"{pattern}, {vectors}", partial(run, True), partial(run, False), lambda: None, answer
    )


def stencil(size: int, dtype: Any) -> Iterator[Maker]:
    kinds = [PLAIN, "vectors", "streaming stores"]
    for vectors, rows in itertools.product(kinds, [None, 32]):
        yield partial(_stencil, size, dtype, vectors, rows)


def fluid(size: int, dtype: Any) -> Iterator[Maker]:
    yield partial(_fluid, size, dtype, "streaming stores", "pull")
    for pattern in ("pull", "aa", "esopull"):
        yield partial(_fluid, size, dtype, "vectors", pattern)
