"""Flags, links and conditions."""

import gc
import itertools
import weakref

import numpy as np
import pytest
import ringlet
from ringlet import grid

pytestmark = pytest.mark.usefixtures("opencl")
random = np.random.default_rng(3)


def test_the_heat_equation_converges_to_a_manufactured_solution_at_second_order():
    errors = []
    for size in (8, 16, 32):
        dh = grid.DataHandling((size, size), spacing=(1 / size, 0.5 / size))
        u, v = dh.add_array("u"), dh.add_array("v")
        (x, y), t = dh.position, grid.parameter("t")
        exact = grid.exp(x - t) * grid.cos(3 * y + 1)
        boundaries = grid.BoundaryHandling(dh, u)
        boundaries.set(grid.neumann(-3 * grid.exp(x - t) * grid.sin(3 * y + 1)), "+y")
        boundaries.set(grid.neumann(-exact), "-x")
        boundaries.set(fixed := grid.dirichlet(exact, "midway"), "+x")
        boundaries.set(fixed, "-y")
        steps = 2 * size**2
        advance = dh.compile([(v, u + 0.1 / steps * (grid.laplacian(u) + 7 * exact))])
        dh.assign(u, exact, parameters={"t": 0})
        for step in range(steps):
            boundaries(t=0.1 * step / steps)
            advance(t=0.1 * step / steps)
            dh.swap(u, v)
        errors.append(np.sqrt(dh.sum((u - exact) ** 2, parameters={"t": 0.1})) / size)
    assert errors[-1] < 5e-4
    np.testing.assert_allclose(np.log2(np.divide(errors[:-1], errors[1:])), 2, atol=0.1)


@pytest.mark.parametrize(
    ("shape", "periodic"),
    [((23,), [True]), ((7, 19), [False, True]), ((5, 3, 17), [True, False, False])],
)
def test_the_links_are_those_of_a_plain_search(shape, periodic):
    dh = grid.DataHandling(shape, periodic, origin=1, spacing=2)
    boundaries = grid.BoundaryHandling(dh, dh.add_array("u"))
    conditions = [grid.dirichlet(1), grid.dirichlet(2)]
    flags = random.choice(3, [size + 2 for size in shape], p=[0.7, 0.2, 0.1])
    for k, condition in enumerate(conditions):
        boundaries.set(condition, flags == k + 1, ghosts=True)
    for k, condition in enumerate(conditions):
        expected = set()
        for cell in np.ndindex(shape):
            for step in itertools.product((-1, 0, 1), repeat=len(shape)):
                end = np.add(cell, step)
                end = np.where(periodic, end % shape, end)
                if flags[tuple(np.add(cell, 1))] == 0 and flags[tuple(end + 1)] == k + 1:
                    expected.add(cell + step)
        links = boundaries.links(condition)
        assert sorted(map(tuple, np.hstack([links.cells, links.directions]))) == sorted(expected)
        np.testing.assert_array_equal(links.midpoints, 2 + 2 * links.cells + links.directions)


def test_flags_are_set_by_side_slice_mask_condition_and_function():
    dh = grid.DataHandling((6, 8), origin=(-3, 0), spacing=(1, 0.5))
    u = dh.add_array("u", 2)
    boundaries, (x, y) = grid.BoundaryHandling(dh, u), dh.position
    conditions = [grid.dirichlet([k, -k]) for k in range(1, 6)]
    expected = np.zeros((8, 10))
    a, b = np.meshgrid(np.arange(-3.5, 4), np.arange(-0.25, 4.5, 0.5), indexing="ij")
    mask = random.random((6, 8)) < 0.1
    boundaries.set(conditions[0], "+y")
    expected[:, -1] = 1
    boundaries.set(conditions[1], np.s_[1, 2:5])
    expected[2, 3:6] = 2
    boundaries.set(conditions[2], mask)
    expected[1:-1, 1:-1][mask] = 3
    boundaries.set(conditions[3], (x - 3) ** 2 + y**2 < grid.parameter("r"), parameters={"r": 3})
    expected[(a - 3) ** 2 + b**2 < 3] = 4
    boundaries.set(conditions[4], lambda x, y: x + y < -2.5)
    expected[a + b < -2.5] = 5
    np.testing.assert_array_equal(dh.gather("u_flags", ghosts=True), expected)
    boundaries()
    for k, condition in enumerate(conditions, 1):
        links = boundaries.links(condition)
        ends = tuple((links.cells + links.directions + 1).T)
        assert len(links) > 0 and (dh.gather(u, ghosts=True)[ends] == [k, -k]).all()

    boundaries.clear(conditions[4]), boundaries.clear(np.s_[1])
    expected[expected == 5] = expected[2, 1:-1] = 0
    np.testing.assert_array_equal(dh.gather(boundaries.is_flagged(), ghosts=True), expected > 0)
    assert len(boundaries.links(conditions[4])) == 0


def test_no_gradient_around_a_round_obstacle_keeps_the_mass():
    dh = grid.DataHandling((24, 20), periodic=(True, False))
    u, v = dh.add_array("u"), dh.add_array("v")
    boundaries, (x, y), closed = grid.BoundaryHandling(dh, u), dh.position, grid.neumann()
    for place in ("-y", "+y", (x - 5.2) ** 2 + (y - 9) ** 2 < 30):
        boundaries.set(closed, place)
    dh.assign(u, random.random((24, 20)))
    fluid = grid.where(boundaries.is_flagged(), 0, u)
    before = dh.sum(fluid)
    diffuse = dh.compile([(v, u + 0.2 * grid.laplacian(u))])
    for _ in range(50):
        boundaries(), diffuse(), dh.swap(u, v)
    assert dh.sum(fluid) == pytest.approx(before, rel=1e-13)


def test_sides_fill_all_ghost_layers_and_obstacles_their_outer_cells():
    dh = grid.DataHandling((9, 2), periodic=(False, True), spacing=0.5, ghost_layers=3)
    u, x = dh.add_array("u"), dh.position[0]
    dh.assign(u, 3 * x + 1)
    boundaries = grid.BoundaryHandling(dh, u)
    boundaries.set(grid.dirichlet(1, "midway"), "-x"), boundaries.set(grid.neumann(3), "+x")
    boundaries.set(grid.dirichlet(-1), 4)
    boundaries()
    expected = 1.5 * (np.arange(-3, 12) + 0.5) + 1
    expected[7] = -1
    np.testing.assert_allclose(dh.gather(u, np.s_[:, 3], ghosts=True), expected)


def test_a_flux_is_set_on_the_links_that_cross_a_wall():
    dh = grid.DataHandling((5, 4))
    u, j = dh.add_array("u"), dh.add_array("j", links=2, flux=True)
    dh.assign(u, random.random((5, 4)))
    boundaries = grid.BoundaryHandling(dh, j)
    boundaries.set(closed := grid.dirichlet(0), "-x"), boundaries.set(closed, "+y")
    boundaries.set(grid.dirichlet(0.25), "+x")
    boundaries.set(grid.Condition(lambda field, d: [(field.link(d), -1)]), "-y")
    before = dh.sum(u)
    dh.compile([(j.link(d), u - u[d]) for d in j.links])(), boundaries()
    dh.assign(u, u - sum(j.link(d) for d in [(-1, 0), (1, 0), (0, -1), (0, 1)]))
    assert dh.sum(u) == pytest.approx(before - 4 * 0.25 + 5)
    with pytest.raises(ValueError, match="does not suit staggered array 'j'"):
        boundaries.set(grid.neumann(), "-x")


def test_a_value_across_a_periodic_edge_is_that_of_its_own_cell():
    dh = grid.DataHandling(8, periodic=True)
    boundaries = grid.BoundaryHandling(dh, dh.add_array("u"))
    boundaries.set(grid.dirichlet(dh.position[0]), 0)
    boundaries()
    assert dh.gather("u", 0) == 0.5


def test_a_condition_on_an_array_leaves_the_sides_alone():
    dh = grid.DataHandling(3)
    boundaries, open_share = grid.BoundaryHandling(dh, dh.add_array("u")), dh.add_array("open")
    dh.assign(open_share, [1, 0, 1])
    boundaries.set(side := grid.dirichlet(1), "-x")
    boundaries.set(grid.neumann(), open_share < 0.5)
    assert list(dh.gather("u_flags", ghosts=True)) == [1, 0, 2, 0, 0]
    boundaries.set(grid.neumann(1), boundaries.is_flagged(side))
    assert list(dh.gather("u_flags", ghosts=True)) == [3, 0, 2, 0, 0]


def test_a_user_s_condition_reads_data_of_each_link():
    dh = grid.DataHandling((4, 3), dtype=np.float32)
    u = dh.add_array("u")
    dh.assign(u, start := random.random((4, 3)))
    factor, calls = [2], []

    def robin(field, direction):
        return [(field[direction], grid.link_data(1) * field + grid.link_data(0))]

    def data(links):
        calls.append(len(links))
        return np.stack([links.midpoints[:, 0], np.full(len(links), factor[0])], 1)

    boundaries = grid.BoundaryHandling(dh, u, [(0, 1), (0, -1)])
    boundaries.set(grid.Condition(robin).with_data(data), "+y")
    boundaries.set(
        grid.dirichlet(grid.link_data()).with_data(lambda links: links.cells[:, 0]), "-y"
    )
    gc.collect()
    for expected_factor in (2, 2, 3):
        if expected_factor == 3:
            boundaries.refresh_data()
        boundaries()
        factor[0] = 3
        found = dh.gather(u, np.s_[1:-1], ghosts=True)
        expected = expected_factor * start[:, -1] + np.arange(4) + 0.5
        np.testing.assert_allclose(found[:, -1], expected, rtol=1e-6)
        np.testing.assert_array_equal(found[:, 0], np.arange(4))
    assert calls == [4, 4]


def test_a_cycle_through_a_condition_is_collected():
    def make():
        dh = grid.DataHandling(4)
        boundaries = grid.BoundaryHandling(dh, dh.add_array("u"))
        boundaries.set(grid.neumann().with_data(lambda links: boundaries), "-x")
        return weakref.ref(dh)

    alive = make()
    gc.collect()
    assert alive() is None


def test_wrong_conditions_are_refused():
    dh = grid.DataHandling((4, 5), periodic=(False, True))
    u, v = dh.add_array("u"), dh.add_array("v")
    boundaries, zero = grid.BoundaryHandling(dh, u), grid.dirichlet(0)
    data = grid.dirichlet(grid.link_data(1))
    for condition, place, message in [
        (zero, "-y", "axis 1 is periodic"),
        (zero, "+z", "no axis 2"),
        (zero, "left", "a side must be one of -x"),
        (zero, np.zeros((5, 4), bool), r"shape \(4, 5\)"),
        (zero, lambda x, y: x - 1, "True or False"),
        (0, "-x", "takes a Condition"),
        (grid.dirichlet([1, 2]), "-x", "2 values, and a cell of 'u' has 1"),
        (data, "-x", "has no function that gives it"),
        (grid.Condition(lambda f, d: [(v[d], 0)]), "-x", "may write only 'u'"),
        (grid.Condition(lambda f, d: [(f[d], f[2, 0])]), "-x", r"u\[2, 0\] reaches past"),
        (grid.Condition(lambda f, d: int("x")), "-x", "invalid literal"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            boundaries.set(condition, place)
    assert not dh.gather("u_flags", ghosts=True).any()
    for values, message in [(np.ones(3), "15 links, and data of shape"), (np.ones(15), "reads 2")]:
        boundaries.set(data.with_data(lambda links, values=values: values), "-x")
        with pytest.raises(ringlet.ArgumentError, match=message):
            boundaries()
    dh.fill("u_flags", 9, 0, ghosts=True)
    with pytest.raises(ringlet.ArgumentError, match="holds the flag 9"):
        boundaries()
