"""What kernels see behind the faces of obstacles."""

import numpy as np
import pytest
import ringlet
from ringlet import grid

pytestmark = pytest.mark.usefixtures("opencl")


def advance(dh, boundaries, value, steps, **parameters):
    kernel = dh.compile([(dh.array("v"), value)])
    for _ in range(steps):
        boundaries(**parameters), kernel(), dh.swap("u", "v")


def outside(dh, boundaries):
    return dh.sum(grid.where(boundaries.is_flagged(), 0, dh.array("u")))


def conduction(u, k):
    """With a conductivity that varies."""
    steps = [(1, 0), (-1, 0), (0, 1), (0, -1)]
    return sum((k + grid.shift(k, d)) * (u[d] - u) for d in steps) / 4


@pytest.mark.parametrize(
    ("shape", "spacing", "change"),
    [
        ((41,), 1, lambda u, y: grid.laplacian(u, accuracy=4)),
        ((18, 37), (1, 2), lambda u, y: grid.laplacian(u, accuracy=4)),
        ((18, 12), (1, 1.5), lambda u, y: grid.laplacian(u**3 - grid.laplacian(u)) / 8),
        ((18, 12), 1, lambda u, y: conduction(u, 1 + grid.sin(y))),
        ((7, 6, 9), (1, 2, 3), lambda u, y: grid.laplacian(u)),
    ],
)
def test_insulated_cells_of_any_shape_keep_the_heat(shape, spacing, change):
    random = np.random.default_rng(5)
    dh = grid.DataHandling(shape, [k == 0 for k in range(len(shape))], spacing=spacing)
    u, _ = (dh.add_array(name, ghost_layers=2) for name in "uv")
    boundaries, closed = grid.BoundaryHandling(dh, u), grid.neumann()
    for side in ["-y", "+y", "-z", "+z"][: 2 * len(shape) - 2]:
        boundaries.set(closed, side)
    boundaries.set(closed, solid := random.random(shape) < 0.25)
    dh.assign(u, start := random.random(shape))
    advance(dh, boundaries, u + 0.1 * change(u, dh.position[-1]), 30)
    assert dh.gather(u)[~solid].std() < 0.8 * start[~solid].std()
    assert outside(dh, boundaries) == pytest.approx(start[~solid].sum(), rel=1e-13)


def robin(field, direction):
    return [(field[direction], 0.5 * field + 1)]


@pytest.mark.parametrize(
    ("condition", "accuracy"),
    [
        (lambda x, y: grid.neumann(grid.parameter("p") * y), 8),
        (lambda x, y: grid.dirichlet(grid.parameter("p") * y, "midway"), 8),
        (lambda x, y: grid.dirichlet(grid.sin(x) + y), 4),
        (lambda x, y: grid.dirichlet(grid.parameter("p")), 4),
        (lambda x, y: grid.Condition(robin), 2),
    ],
)
def test_a_wall_one_cell_thick_is_a_side_to_both_rooms(condition, accuracy):
    def after_some_steps(start, origin):
        dh = grid.DataHandling(start.shape, (False, True), origin=(origin, 0), ghost_layers=4)
        u, _ = dh.add_array("u"), dh.add_array("v")
        boundaries, wall = grid.BoundaryHandling(dh, u), condition(*dh.position)
        boundaries.set(wall, "-x"), boundaries.set(wall, "+x")
        boundaries.set(wall, np.isnan(start))
        boundaries.set(grid.dirichlet(grid.parameter("p")), np.s_[:0])  # so that all take p
        dh.assign(u, start)
        advance(dh, boundaries, u + 0.1 * grid.laplacian(u, accuracy=accuracy), 5, p=0.3)
        return dh.gather(u)

    start = np.random.default_rng(6).random((13, 3))
    start[6] = np.nan
    both = after_some_steps(start, 0)
    np.testing.assert_allclose(both[:6], after_some_steps(start[:6], 0), atol=1e-13)
    np.testing.assert_allclose(both[7:], after_some_steps(start[7:], 7), atol=1e-13)


def test_a_diagonal_stencil_does_not_pass_a_wall_or_its_ends():
    dh = grid.DataHandling((9, 20), dtype=np.float32)
    u, v = dh.add_array("u", 2), dh.add_array("v", 2)
    boundaries, closed = grid.BoundaryHandling(dh, u), grid.neumann()
    for place in ("-x", "+x", "-y", "+y", 4):
        boundaries.set(closed, place)
    dh.assign(u, [1, 2], np.s_[:4])
    near = [(a, b) for a in (-1, 0, 1) for b in (-1, 0, 1)]
    blur = dh.compile([(v(k), sum(u[d](k) for d in near) / 9) for k in range(2)])
    for _ in range(10):
        boundaries(), blur(), dh.swap(u, v)
    assert (dh.gather(u)[:4] == [1, 2]).all() and not dh.gather(u)[5:].any()


@pytest.mark.parametrize("links", [2, 4])
def test_staggered_fluxes_stop_at_insulated_cells(links):
    random = np.random.default_rng(7)
    dh = grid.DataHandling((12, 11), periodic=True)
    u, j = dh.add_array("u"), dh.add_array("j", links=links, flux=True)
    boundaries = grid.BoundaryHandling(dh, u)
    boundaries.set(grid.neumann(), random.random((12, 11)) < 0.3)
    dh.assign(u, random.random((12, 11)))
    before = outside(dh, boundaries)
    fluxes = dh.compile([(j.link(d), u - u[d]) for d in j.links])
    update = dh.compile([(u, u - 0.1 * sum(j.link(d) + j.link((-d[0], -d[1])) for d in j.links))])
    for _ in range(10):
        boundaries(), fluxes(), update()
    assert outside(dh, boundaries) == pytest.approx(before, rel=1e-13)


def test_expressions_lists_and_swapped_arrays_see_the_same_walls():
    dh = grid.DataHandling(7, periodic=True)
    u, v, w = (dh.add_array(name) for name in "uvw")
    boundaries = grid.BoundaryHandling(dh, u)
    dh.assign(u, [0, 1, 4, 0, 16, 25, 36])
    on_list = dh.compile([(v, grid.laplacian(u))], cells=[2, 4])
    boundaries.set(wall := grid.neumann(1), 3)
    boundaries(), on_list()
    assert list(dh.gather(v)[[2, 4]]) == list(dh.gather(grid.laplacian(u))[[2, 4]]) == [-2, 10]
    dh.swap(u, w), dh.fill(v, 0), on_list(u=w)
    assert list(dh.gather(v)[[2, 4]]) == [-2, 10]
    dh.swap(u, w), boundaries.clear(wall), dh.fill(u, 9, 3), boundaries(), on_list()
    assert list(dh.gather(v)[[2, 4]]) == [2, 2]


def area_of(shape, spacing, inside):
    """What flows in through a surface at a derivative of 1."""
    dh = grid.DataHandling(shape, periodic=True, spacing=spacing)
    u = dh.add_array("u")
    boundaries = grid.BoundaryHandling(dh, u)
    boundaries.set(grid.neumann(1), inside)
    boundaries()
    return dh.sum(grid.where(boundaries.is_flagged(), 0, grid.laplacian(u))) * np.prod(dh.spacing)


@pytest.mark.parametrize("spacing", [(1, 1), (0.5, 2)])
def test_a_flux_is_that_of_the_true_surface(spacing):
    shape = tuple(round(100 / each) for each in spacing)
    for radius in (12.3, 20, 40):
        disc = area_of(shape, spacing, lambda x, y, r=radius: np.hypot(x - 50.2, y - 49.7) < r)
        assert disc == pytest.approx(2 * np.pi * radius, rel=0.02)
    box = area_of(shape, spacing, lambda x, y: (abs(x - 50) < 6) & (abs(y - 49) < 1))
    assert box == pytest.approx(28, rel=1e-12)
    for angle in (0.1, 0.46, np.pi / 4):

        def turned(x, y, angle=angle):
            z = (x - 50.1 + 1j * (y - 50.2)) * np.exp(1j * angle)
            return (abs(z.real) < 30) & (abs(z.imag) < 30)

        assert area_of(shape, spacing, turned) == pytest.approx(240, rel=0.03)


def test_the_flux_of_a_sphere_is_that_of_its_surface():
    def ball(x, y, z):
        return (x - 15.2) ** 2 + (y - 14.9) ** 2 + (z - 15) ** 2 < 144

    assert area_of((30, 60, 20), (1, 0.5, 1.5), ball) == pytest.approx(4 * np.pi * 144, rel=0.02)


def test_what_cannot_be_right_is_refused():
    dh = grid.DataHandling(12, periodic=True, ghost_layers=2)
    boundaries = grid.BoundaryHandling(dh, u := dh.add_array("u"))
    boundaries.set(grid.Condition(robin), np.s_[3:8])
    boundaries()
    with pytest.raises(
        ringlet.ArgumentError, match="2 cells into an obstacle.*'robin' sets only 1"
    ):
        dh.sum(grid.laplacian(u, accuracy=4))

    dh = grid.DataHandling((8, 8), periodic=True, transform=[[1, 0.5], [0, 1]])
    boundaries = grid.BoundaryHandling(dh, dh.add_array("u"))
    boundaries.set(grid.neumann(), np.s_[2:4, 2:4])
    with pytest.raises(ringlet.ArgumentError, match="neumann needs axes at right angles"):
        boundaries()


def two_rooms(condition, components=()):
    """The first is at 1, and the second at 0."""
    dh = grid.DataHandling((12, 5), periodic=True)
    u, v = dh.add_array("u", components), dh.add_array("v", components)
    boundaries = grid.BoundaryHandling(dh, u)
    boundaries.set(condition, np.s_[5::6])
    dh.fill(u, 1, np.s_[:5])
    return dh, u, v, boundaries


@pytest.mark.parametrize(
    "condition", [grid.neumann(), grid.dirichlet(0.5, "midway"), grid.Condition(robin)]
)
def test_a_copy_has_the_walls_of_its_source(condition):
    dh, u, v, boundaries = two_rooms(condition)
    boundaries()
    right = dh.gather(grid.laplacian(u))
    dh.compile([(v, u)])()
    dh.fill(u, 3), boundaries(), boundaries()
    np.testing.assert_array_equal(dh.gather(grid.laplacian(v)), right)
    dh.assign(v, dh.cell[0])
    assert (dh.gather(grid.derivative(v, 0))[1:-1] == 1).all()


def test_a_function_of_an_insulated_array_is_insulated():
    dh, u, v, boundaries = two_rooms(grid.neumann())
    boundaries()
    dh.assign(v, u**3 + 2)
    assert dh.max(grid.where(boundaries.is_flagged(), 0, abs(grid.laplacian(v)))) == 0


@pytest.mark.parametrize("flux", [grid.parameter("q"), 2])
def test_an_older_time_level_keeps_its_walls(flux):
    dh, u, old, boundaries = two_rooms(grid.neumann(flux))
    before = None
    for step in range(5):
        dh.swap(u, old), dh.fill(u, 1, np.s_[:5])
        boundaries(**({} if isinstance(flux, int) else {"q": max(step, 1)}))
        if before is not None:
            np.testing.assert_array_equal(dh.gather(grid.laplacian(old))[[4, 6]], before)
        before = dh.gather(grid.laplacian(u))[[4, 6]]
    assert (before == (2 if isinstance(flux, int) else 4)).all()


def test_a_wall_that_is_cleared_is_gone_without_another_call():
    dh, u, _, boundaries = two_rooms(wall := grid.neumann())
    boundaries()
    boundaries.clear(np.s_[5])
    assert list(dh.gather(grid.laplacian(u))[[4, 0], 0]) == [-0.5, 0]
    boundaries.clear(wall)
    assert list(dh.gather(grid.laplacian(u))[[4, 0], 0]) == [-0.5, -0.5]


def test_a_condition_on_one_component_is_a_wall_to_that_one():
    dh, u, _, boundaries = two_rooms(grid.Condition(lambda f, d: [(f[d](0), f(0))]), 2)
    boundaries()
    dh.fill(u, 7, 5, component=1)
    assert list(dh.gather([grid.laplacian(u(k)) for k in range(2)], (4, 0))) == [0, 6]


@pytest.mark.parametrize("shape", [(9,), (9, 32), (5, 4, 3)])
@pytest.mark.parametrize("condition", [grid.neumann(0.7), grid.dirichlet(3, "midway")])
def test_interpolation_stops_at_a_wall_as_at_a_side(shape, condition):
    def sampled(start, origin):
        rest = len(shape) - 1
        dh = grid.DataHandling(start.shape, [False] + [True] * rest, origin=[origin] + [0] * rest)
        u, v = dh.add_array("u"), dh.add_array("v", 4)
        boundaries = grid.BoundaryHandling(dh, u)
        for place in ("-x", "+x", np.isnan(start)):
            boundaries.set(condition, place)
        dh.assign(u, start), boundaries()
        x, *others = dh.position
        moves = [(0.4, 0), (-0.3, 0.2), (0.5, -1.4), (-0.5, 0.7)]
        at = [u.at([x + along] + [y + across for y in others]) for along, across in moves]
        dh.compile([(v(k), value) for k, value in enumerate(at)])()
        return dh.gather(v)

    start, wall = np.random.default_rng(3).random(shape), shape[0] // 2
    start[wall] = np.nan
    both = sampled(start, 0)
    np.testing.assert_allclose(both[:wall], sampled(start[:wall], 0), atol=1e-13)
    np.testing.assert_allclose(both[wall + 1 :], sampled(start[wall + 1 :], wall + 1), atol=1e-13)


def test_a_condition_of_one_layer_goes_on_into_the_other_ghost_layers():
    dh = grid.DataHandling((8, 4), periodic=(False, True), ghost_layers=3)
    u, x = dh.add_array("u"), dh.position[0]
    boundaries = grid.BoundaryHandling(dh, u)
    boundaries.set(grid.Condition(lambda f, d: [(f[d], f)]), "-x")
    boundaries.set(grid.Condition(lambda f, d: [(f[d], f + 16)]), "+x")
    dh.assign(u, x**2), boundaries()
    np.testing.assert_allclose(dh.gather(grid.laplacian(u, accuracy=6)), 2)


def test_a_rotation_with_rounded_entries_is_no_shear():
    dh = grid.DataHandling((4, 4), transform=[[0.866, -0.5], [0.5, 0.86603]])
    boundaries = grid.BoundaryHandling(dh, u := dh.add_array("u"))
    boundaries.set(grid.neumann(), "-x")
    dh.fill(u, 2), boundaries()
    assert dh.gather(u, (0, 2), ghosts=True) == 2
