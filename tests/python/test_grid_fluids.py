"""Lattice Boltzmann against exact flows and published ones."""

from pathlib import Path

import numpy as np
import pytest
import ringlet
from flows import DRAG, LIFT, cavity_error, cylinder_coefficients
from ringlet import grid

pytestmark = pytest.mark.usefixtures("opencl")


@pytest.mark.parametrize(
    ("lattice", "shape"), [("D2Q9", (3, 16)), ("D3Q19", (2, 16, 3)), ("D3Q27", (2, 16, 3))]
)
def test_a_force_and_a_moving_wall_give_poiseuille_and_couette_flow(lattice, shape):
    viscosity, force, speed, rest = 0.3, 1e-5, 0.01, (0,) * (len(shape) - 1)
    dh = grid.DataHandling(shape, [axis != 1 for axis in range(len(shape))])
    fluid = grid.LatticeBoltzmann(dh, viscosity, lattice=lattice, force=(force, *rest))
    assert dh.max(abs(fluid.velocity[0])) < 1e-18
    fluid.boundaries.set(lid := fluid.wall((speed, *rest)), "+y")
    fluid.run(3000)
    y = dh.position[1]
    exact = force / (2 * viscosity) * y * (16 - y) + speed * y / 16
    assert dh.max(abs(fluid.velocity[0] - exact)) < 1e-12
    stress = force * 8 - viscosity * speed / 16
    assert fluid.force_on(lid)[0] == pytest.approx(stress * np.prod(shape) / 16)
    both = fluid.force_on(lid)[0] + fluid.force_on(fluid.side_walls)[0]
    assert both == pytest.approx(force * np.prod(shape))
    assert dh.step == 3000 and sum(fluid.weights) == pytest.approx(1)


@pytest.mark.parametrize(("collision", "compressible"), [("BGK", True), ("TRT", False)])
def test_a_vortex_decays_at_second_order(collision, compressible):
    errors = []
    for size in (16, 32):
        dh = grid.DataHandling((size, size), periodic=True, spacing=2 * np.pi / size)
        viscosity, speed, (x, y) = grid.parameter("viscosity"), 0.5 / size, dh.position
        fluid = grid.LatticeBoltzmann(dh, viscosity, collision=collision, compressible=compressible)
        start = (-speed * grid.cos(x) * grid.sin(y), speed * grid.sin(x) * grid.cos(y))
        fluid.initialize(start, 1 - 0.75 * speed**2 * (grid.cos(2 * x) + grid.cos(2 * y)))
        fluid.run(size**2 // 4, viscosity=0.05)
        decay = np.exp(-2 * 0.05 * np.pi**2)
        errors.append(dh.max(abs(fluid.velocity[0] - decay * start[0])) / speed)
        assert dh.sum(fluid.density) == pytest.approx(size**2, rel=1e-14)
    assert errors[1] < 3e-3 and np.log2(errors[0] / errors[1]) == pytest.approx(2, abs=0.15)


def test_interpolated_walls_lie_between_the_cells():
    """Couette flow is linear, so it is exact wherever the walls are."""
    dh = grid.DataHandling((3, 12), periodic=(True, False))
    fluid, y = grid.LatticeBoltzmann(dh, 0.3), dh.position[1]
    fluid.boundaries.set(fluid.wall(distance=y - 1.3), y < 1.3)
    fluid.boundaries.set(fluid.wall((0.01, 0), distance=10.4 - y), y > 10.4)
    fluid.run(1500)
    assert dh.max(abs(fluid.velocity[0] - 0.01 * (y - 1.3) / 9.1), np.s_[:, 1:10]) < 1e-12
    assert not dh.gather(fluid.velocity, np.s_[:, 10:]).any()


@pytest.mark.parametrize("compressible", [False, True])
def test_a_channel_with_an_inflow_and_an_outflow_has_poiseuille_s_pressure(compressible):
    dh = grid.DataHandling((40, 16))
    fluid, y = grid.LatticeBoltzmann(dh, 0.1, compressible=compressible), dh.position[1]
    profile = 0.005 * 4 * y * (16 - y) / 16**2
    fluid.boundaries.set(fluid.inflow((-profile, 0)), "+x")
    fluid.boundaries.set(fluid.outflow("-x", density=1.001), "-x")
    fluid.run(6000)
    assert dh.max(abs(fluid.velocity[0] + profile), 20) < 0.005 * 0.005
    slope = 8 * 0.1 * 0.005 / 16**2
    expected = 0.001 / 3 + slope * np.arange(1, 41)
    found = dh.gather(fluid.pressure, np.s_[:, 8])
    np.testing.assert_allclose(found, expected, atol=0.5 * slope)


def test_the_cavity_at_re_100_is_ghia_s():
    assert cavity_error(100, 49, turns=15, collision="BGK", dtype=np.float32) < 0.015


def test_the_drag_on_a_cylinder_is_schaefer_and_turek_s():
    drag, lift = cylinder_coefficients(20, seconds=30, dtype=np.float32)
    assert drag == pytest.approx(DRAG, rel=0.01)
    assert lift == pytest.approx(LIFT, rel=0.1)


@pytest.mark.slow
def test_the_cavity_at_re_1000_is_ghia_s():
    assert cavity_error(1000, 129, turns=60) < 0.015


def test_a_force_that_is_known_late_starts_from_rest_too():
    dh = grid.DataHandling((2, 2), periodic=True)
    pull = dh.add_array("pull")
    fluid = grid.LatticeBoltzmann(dh, 0.1, force=(grid.parameter("g"), pull))
    dh.fill(pull, 2e-3)
    fluid.run(4, g=1e-3), fluid.run(6, g=1e-3)
    np.testing.assert_allclose(
        dh.gather(fluid.velocity, (0, 0), parameters={"g": 1e-3}), [0.01, 0.02]
    )


def test_every_side_needs_a_condition_that_suits_it():
    fluid = grid.LatticeBoltzmann(grid.DataHandling((4, 4)), 0.1)
    fluid.boundaries.set(outflow := fluid.outflow("+x"), "-x")
    with pytest.raises(ringlet.ArgumentError, match="'outflow'.* other than on its own side"):
        fluid.run(1)
    fluid.boundaries.clear(outflow)
    with pytest.raises(ringlet.ArgumentError, match="side -x has cells without a condition"):
        fluid.run(1)


def test_a_flow_that_blows_up_is_caught():
    dh = grid.DataHandling((16, 16), dtype=np.float32, watch=True)
    fluid = grid.LatticeBoltzmann(dh, 1e-6, collision="BGK")
    fluid.boundaries.set(fluid.wall((0.9, 0)), "+y")
    with pytest.raises(ringlet.NotFiniteError, match="array 'pdf'") as caught:
        fluid.run(100_000)
    assert dh.step <= 1024
    again = grid.LatticeBoltzmann(
        plain := grid.DataHandling((16, 16), dtype=np.float32), 1e-6, collision="BGK"
    )
    again.boundaries.set(again.wall((0.9, 0)), "+y")
    again.run(caught.value.step)
    plain.check_finite()
    again.run(1)
    assert not np.isfinite(plain.gather("pdf")).all()


def test_a_flow_that_has_blown_up_gives_no_result():
    dh = grid.DataHandling((16, 16), dtype=np.float32)
    fluid = grid.LatticeBoltzmann(dh, 1e-6, collision="BGK")
    fluid.boundaries.set(lid := fluid.wall((0.4, 0)), "+y")
    with pytest.raises(ringlet.NotFiniteError, match="flow of array 'pdf' has blown up"):
        for _ in range(250):
            fluid.run(1)
            assert dh.max(abs(fluid.velocity[0])) < 0.58
    speed = dh.add_array("speed")
    for result in [
        lambda: dh.gather(fluid.velocity),
        lambda: dh.sum("pdf"),
        lambda: dh.find(fluid.density > 1),
        lambda: dh.assign(speed, fluid.velocity[0]),
        lambda: grid.write_vtk(dh, "a.vti"),
        lambda: grid.write_vtk(dh, "a.vti", {"p": fluid.pressure}),
        lambda: grid.plot(dh, fluid.pressure, "a.png"),
        lambda: grid.save(dh, "a.h5"),
        lambda: fluid.run(256),
        lambda: fluid.force_on(lid),
    ]:
        with pytest.raises(ringlet.NotFiniteError, match="has blown up"):
            result()
    assert not list(Path().iterdir())
    fluid.initialize()
    assert dh.max(fluid.density) == 1


def test_the_viscosity_must_stay_positive():
    dh = grid.DataHandling((4, 4), periodic=True)
    fluid = grid.LatticeBoltzmann(dh, 0.1 - grid.parameter("less"))
    with pytest.raises(ringlet.ArgumentError, match="viscosity must be positive.* not -0.1"):
        fluid.run(1, less=0.2)
    other = grid.LatticeBoltzmann(dh, viscosity := dh.add_array("viscosity"), name="other")
    with pytest.raises(ringlet.ArgumentError, match="positive in every cell, and falls to 0"):
        other.run(1)
    dh.fill(viscosity, 0.1), other.run(1)
    dh.fill(viscosity, -0.01, (1, 1)), other.run(1)
    with pytest.raises(ringlet.NotFiniteError, match="viscosity"):
        dh.sum(other.density)


def test_a_wall_must_be_where_its_distance_says():
    dh = grid.DataHandling((20, 14))
    fluid, (x, y) = grid.LatticeBoltzmann(dh, 0.1), dh.position
    radius = grid.sqrt((x - 10) ** 2 + (y - 7) ** 2)
    distance = grid.parameter("sign") * (radius - grid.parameter("size"))
    fluid.boundaries.set(fluid.wall(distance=distance), radius < 4)
    for sign, size in [(-1, 4), (1, 1), (1, 7), (1, np.nan)]:
        with pytest.raises(ringlet.ArgumentError, match="must be positive in the fluid"):
            fluid.run(1, sign=sign, size=size)
    fluid.run(1, sign=50, size=4.4)
    assert dh.step == 1


def test_a_fluid_refuses_places_without_cells_and_conditions_for_one_number():
    dh = grid.DataHandling((6, 6))
    fluid, x = grid.LatticeBoltzmann(dh, 0.1), dh.position[0]
    for place in (x > 100, abs(x - 3) < 0.3, np.s_[9:], np.zeros((6, 6), bool)):
        with pytest.raises(ringlet.ArgumentError, match="covers no cell"):
            fluid.boundaries.set(fluid.wall(), place)
    for condition in (grid.dirichlet(0.05), grid.neumann()):
        with pytest.raises(ringlet.ArgumentError, match="use the fluid's wall"):
            fluid.boundaries.set(condition, "+y")
    fluid.boundaries.set(grid.dirichlet([0] * 9), "+y")
    fluid.run(2)
    assert dh.max(fluid.density) == 1


def test_the_shear_is_right_beside_a_wall():
    dh = grid.DataHandling((3, 8), periodic=(True, False))
    fluid = grid.LatticeBoltzmann(dh, 0.3)
    fluid.boundaries.set(fluid.wall((0.04, 0)), "+y")
    fluid.run(1000)
    np.testing.assert_allclose(dh.gather(grid.derivative(fluid.velocity[0], 1)), 0.04 / 8)


@pytest.mark.parametrize("axis", [0, 1])
def test_the_curvature_is_right_beside_sides_and_obstacles(axis):
    dh = grid.DataHandling((16, 16), periodic=(axis != 0, axis != 1))
    fluid = grid.LatticeBoltzmann(dh, 0.3, force=np.roll([0, 3e-5], axis))
    fluid.boundaries.set(fluid.wall(), dh.cell[axis] == 6)
    fluid.run(1500)
    speed, out = fluid.velocity[1 - axis], dh.add_array("out")
    right = dh.gather(grid.where(fluid.boundaries.is_flagged(), 0, -1e-4))
    dh.compile([(out, grid.laplacian(speed))])()
    np.testing.assert_allclose(dh.gather(out), right, atol=1e-12)
    np.testing.assert_allclose(dh.gather(grid.derivative(speed, axis, order=2)), right, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"viscosity": 0}, "viscosity must be positive"),
        ({"lattice": "D3Q19"}, "needs a domain of 3 axes"),
        ({"lattice": "D2Q5"}, "one of D2Q9, D3Q19, D3Q27"),
        ({"force": (1, 2, 3)}, "3 components for 2 axes"),
        ({"dtype": int}, "float32 or float64"),
        ({"name": "taken"}, "'taken_next' already"),
    ],
)
def test_a_wrong_fluid_is_refused_and_leaves_no_arrays(options, message):
    dh = grid.DataHandling((4, 4))
    dh.add_array("taken_next")
    with pytest.raises(ringlet.ArgumentError, match=message):
        grid.LatticeBoltzmann(dh, **{"viscosity": 0.1} | options)
    assert dh.names == ["taken_next"]
