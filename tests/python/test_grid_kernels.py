"""Expressions, and the kernels that are made from them. tests/grid has random rules."""

import itertools
import math
import re

import numpy as np
import pytest
import ringlet
from ringlet import algo, grid
from scipy import ndimage

pytestmark = pytest.mark.usefixtures("opencl")
random = np.random.default_rng(2)


def filled(dh, name, *components, **options):
    field = dh.add_array(name, components, **options)
    shape = tuple(size + 2 * field.ghost_layers for size in dh.shape) + field.value_shape
    dh.assign(field, random.random(shape), ghosts=True)
    return field


def test_the_source_is_folded_shared_and_in_single_precision():
    dh = grid.DataHandling((4, 8), dtype=np.float32)
    u, v = dh.add_array("u"), dh.add_array("v")
    mean = grid.named("mean", (u[1, 0] + u[0, 1]) / 2)
    value = 2 * 3.0 * (grid.exp(u * mean) * 1 + 0 * v) + grid.exp(mean * u) / grid.sqrt(9) + 0.1
    source = dh.compile([(v, value + dh.position[0] * grid.parameter("dt"))]).source
    body = source[source.index("void rl_update_cell") : source.index("#define LANES")]
    assert body.count("exp(") == 1
    assert re.search(r"const float t\d+_mean = 0.5f \* \(", body)
    assert re.findall(r"\b\d+\.\d+f?", body) == ["0.5f", "6.0f", "3.0f", "0.1f", "0.5f"]
    assert "double" not in source and body.count("_v(") == 1


def test_every_function_agrees_with_python_s():
    dh = grid.DataHandling(37)
    u, v = filled(dh, "u"), filled(dh, "v")
    names = ["sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"]
    names += ["sinh", "cosh", "tanh", "erf"]
    pairs = [(getattr(grid, name), getattr(math, name)) for name in names]
    pairs += [(grid.floor, math.floor), (grid.ceil, math.ceil), (grid.to_integer, int)]
    calls = [(lambda a, b, f=f: f(a), lambda a, b, g=g: g(a)) for f, g in pairs]
    calls += [(grid.atan2, math.atan2), (grid.minimum, min), (grid.maximum, max)]
    same = [
        lambda a, b: a**b + 2**a + a**-3 + b**0.5 + b**0,
        lambda a, b: (a - 0.5) % b + a % -b + (a - 3) // b,
        lambda a, b: abs(0.5 - a) + (a > b) * 2 + (a <= 0.5) - np.float64(2) * b,
    ]
    calls += zip(same, same, strict=True)
    out = dh.add_array("out", len(calls))
    dh.assign(out, [ours(u, v) for ours, _ in calls])
    values = list(zip(dh.gather(u), dh.gather(v), strict=True))
    expected = [[theirs(float(a), float(b)) for _, theirs in calls] for a, b in values]
    np.testing.assert_allclose(dh.gather(out), expected, rtol=1e-12)
    folded = [float(repr(ours(grid.named("a", 0.3), grid.named("b", 0.7)))) for ours, _ in calls]
    np.testing.assert_allclose(folded, [theirs(0.3, 0.7) for _, theirs in calls], rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_cell_s_odd_number_leaves_its_neighbours_alone(dtype):
    odd = [0, -0.0, 9e6, -1e30, 1e-40, np.inf, np.nan, -2]
    values = np.full((len(odd), 16, 16), 1e-3, dtype)
    values[:, range(16), range(16)] = np.array(odd)[:, None]
    dh = grid.DataHandling(values.shape, dtype=dtype)
    u = dh.add_array("u")
    dh.assign(u, values)
    names = ["sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"]
    names += ["sinh", "cosh", "tanh", "erf"]
    out = dh.add_array("out", len(names) + 4)
    dh.assign(
        out, [getattr(grid, name)(u) for name in names] + [u**1.5, 3**u, u % 3e-4, grid.atan2(u, 2)]
    )
    expected = [getattr(math, name)(1e-3) for name in names] + [
        1e-3**1.5,
        3**1e-3,
        1e-4,
        math.atan2(1e-3, 2),
    ]
    found = dh.gather(out)[:, ~np.eye(16, dtype=bool)]
    np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape), rtol=3e-6)


def test_single_precision_keeps_what_it_can_hold():
    dh = grid.DataHandling((4, 4), periodic=True, spacing=(1, 1e-4), dtype=np.float32)
    u, tiny = dh.add_array("u"), dh.add_array("tiny")
    dh.assign(u, dh.cell[0] % 2), dh.fill(tiny, 1e-20)
    found = dh.gather([grid.laplacian(u), 1e25 * (1e20 * tiny), (u + 1) // 0.1], np.s_[:2, 0])
    np.testing.assert_allclose(found, [[2, 1e25, 9], [-2, 1e25, 19]], rtol=1e-6)


def test_integers_are_wide_and_stores_saturate():
    dh = grid.DataHandling(70_001, dtype=np.float32)
    u, small = dh.add_array("u"), dh.add_array("small", dtype=np.uint8)
    (i,) = dh.cell
    assert dh.max(i * i * grid.parameter("k", integer=True), parameters={"k": 3}) == 3 * 70_000**2
    dh.assign(u, [-5, 2.9, 300, np.nan, np.inf], np.s_[:5])
    dh.assign(small, u)
    assert list(dh.gather(small, np.s_[:5])) == [0, 2, 255, 0, 255]
    assert np.isnan(dh.gather([grid.minimum(u, 0), grid.maximum(0, u)], 3)).all()


def test_all_values_are_computed_before_any_is_stored():
    dh = grid.DataHandling(33)
    u, v = filled(dh, "u"), filled(dh, "v")
    before = dh.gather([u, v])
    dh.compile([(u, v), (v, u)])()
    np.testing.assert_array_equal(dh.gather([v, u]), before)


def test_names_stay_text():
    dh = grid.DataHandling(5)
    names = ["φ *∕ x", 'int"; }\\', "float"]
    a, b = dh.add_array(names[0]), dh.add_array(names[1])
    dh.compile([(b, grid.named("if (", a + grid.parameter(names[2])))], name="a\nb")(float=2)
    assert dh.names == names[:2] and dh.min(b) == 2


def test_positions_and_derivatives_follow_the_transform():
    matrix = np.array([[0.8, -0.5], [0.6, 1.1]])
    dh = grid.DataHandling((5, 7), origin=(1, -2), spacing=(0.1, 0.2), transform=matrix)
    x, y = dh.position
    cells = np.stack(np.indices((5, 7)), -1)
    where = (1, -2) + (cells + 0.5) * (0.1, 0.2) @ matrix.T
    u = dh.add_array("u", ghost_layers=2)
    dh.assign(u, x**2 + 3 * x * y - 2 * y**2, ghosts=True)
    found = dh.gather(
        [x, y, *grid.gradient(u), grid.laplacian(u), grid.divergence([u, x * y])]
        + [grid.derivative(u, 1, order=2), u.at([x + 0.01, y]) - u]
    )
    a, b = where[..., 0], where[..., 1]
    expected = [a, b, 2 * a + 3 * b, 3 * a - 4 * b, -2 + 0 * a, 3 * a + 3 * b, -4 + 0 * a]
    np.testing.assert_allclose(found[..., :7], np.stack(expected, -1), atol=1e-11)
    np.testing.assert_allclose(found[..., 7], 0.01 * (2 * a + 3 * b), atol=0.01)


def test_differences_have_their_order_of_accuracy():
    kinds = [(1, 2, "central"), (1, 6, "central"), (2, 4, "central"), (3, 2, "central")]
    kinds += [(4, 2, "central"), (1, 1, "forward"), (1, 3, "backward"), (2, 2, "forward")]
    errors = []
    for size in (32, 64):
        dh = grid.DataHandling(size, periodic=True, spacing=2 * np.pi / size, ghost_layers=3)
        u, (x,) = dh.add_array("u"), dh.position
        dh.assign(u, grid.sin(x))
        misses = [
            grid.derivative(u, 0, order=order, accuracy=accuracy, difference=difference)
            - grid.sin(x + order * np.pi / 2)
            for order, accuracy, difference in kinds
        ]
        errors.append(abs(dh.gather(misses)).max(axis=0))
    np.testing.assert_allclose(np.log2(errors[0] / errors[1]), [k[1] for k in kinds], atol=0.03)


def test_interpolation_agrees_with_scipy_s():
    dh = grid.DataHandling((5, 6, 7), (True, False, False), origin=(0, 1, 2), spacing=0.5)
    u, where = filled(dh, "u", 2), filled(dh, "where", 3)
    position = [12 * where(k) - 4 for k in range(3)]
    found = dh.gather([u.at(position, 1), u.at(position, 1, "nearest"), u.at([np.nan] * 3, 0)])
    cells = np.moveaxis((dh.gather(position) - (0, 1, 2)) / 0.5 - 0.5, -1, 0)
    cells[0] %= 5
    values = dh.gather(u, ghosts=True, component=1)
    for k, order in enumerate([1, 0]):
        expected = ndimage.map_coordinates(values, cells + 1, order=order, mode="nearest")
        np.testing.assert_allclose(found[..., k], expected, atol=1e-12)
    assert np.isnan(found[..., 2]).all()
    dh.fill(u, np.nan, np.s_[:, -1], ghosts=True)
    np.testing.assert_array_equal(dh.gather(u.at(dh.position, 0)), dh.gather(u(0)))


def test_kernels_on_slices_and_lists_may_work_in_place():
    dh = grid.DataHandling((6, 20), periodic=(False, True))
    u = filled(dh, "u")
    model = dh.gather(u, ghosts=True)[:, 1:-1]
    dh.compile([(u, u[1, 0])], 0, ghosts=True)()
    model[0] = model[1]
    dh.compile([(u, u[0, 1] - u[0, -1])], np.s_[1:, ::2])()
    model[2:-1, ::2] = (np.roll(model, -1, 1) - np.roll(model, 1, 1))[2:-1, ::2]
    red = dh.find((dh.cell[0] + dh.cell[1]) % 2 == 0)
    np.testing.assert_array_equal(red, np.argwhere(np.indices((6, 20)).sum(0) % 2 == 0))
    dh.compile([(u, u[-1, 0] + u[0, -1])], cells=red)()
    x, y = red.T
    model[x + 1, y] = model[x, y] + model[x + 1, y - 1]
    dh.compile([(u, 5)], cells=[])(), dh.compile([(u, 5)], np.s_[3:3])()
    np.testing.assert_array_equal(dh.gather(u, ghosts=True)[:, 1:-1], model)


def test_a_push_wraps_around():
    dh = grid.DataHandling((3, 32), periodic=True)
    u, v = filled(dh, "u"), dh.add_array("v")
    dh.compile([(v[1, -1], u)])()
    np.testing.assert_array_equal(dh.gather(v), np.roll(dh.gather(u), (1, -1), (0, 1)))


@pytest.mark.parametrize(
    ("shape", "links"), [((17,), 1), ((3, 5), 2), ((3, 17), 4), ((2, 3, 4), 7), ((3, 2, 17), 13)]
)
def test_a_staggered_kernel_writes_each_link_that_touches_the_domain(shape, links):
    dh = grid.DataHandling(shape)
    c = filled(dh, "c", 2)
    j = dh.add_array("j", 2, links=links, flux=True)
    dh.fill(j, np.nan, ghosts=True)
    dh.compile([(j.link(d, k), c(k) - c[d](k)) for d in j.links for k in range(2)])()
    values, found = dh.gather(c, ghosts=True), dh.gather(j, ghosts=True)
    inside = np.pad(np.ones(shape, bool), 1)
    axes = tuple(range(len(shape)))
    for k, d in enumerate(j.links):
        back = tuple(-step for step in d)
        touches = inside | np.roll(inside, back, axes)
        expected = np.where(touches[..., None], values - np.roll(values, back, axes), np.nan)
        np.testing.assert_array_equal(found[..., k, :], expected)
    backs = [tuple(-step for step in d) for d in j.links]
    assert not dh.gather([j.link(d, 1) - (c(1) - c[d](1)) for d in backs]).any()
    dh.assign(j, 7 + 0 * c(0))
    np.testing.assert_array_equal(dh.gather(j, ghosts=True) == 7, ~np.isnan(found))


def test_the_links_of_each_stencil():
    dh = grid.DataHandling((2, 2, 2))
    for links, lengths in [(3, {1}), (7, {1, 3}), (9, {1, 2}), (13, {1, 2, 3})]:
        stored = dh.add_array(f"j{links}", links=links).links
        both = stored + [tuple(-step for step in d) for d in stored]
        near = itertools.product((-1, 0, 1), repeat=3)
        assert sorted(both) == [d for d in near if np.dot(d, d) in lengths]
    assert repr(dh.array("j3").link((0, 1, 0))) == "j3[0, 1, 0](1)"


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        (
            lambda u, v, w, j: [(v, u[0, -2])],
            {},
            r"u\[0, -2\] reaches past .* needs 2 along axis 1",
        ),
        (lambda u, v, w, j: [(v[2, 0], u)], {}, r"v\[2, 0\] reaches past"),
        (lambda u, v, w, j: [(v, u[1, 0])], {"ghosts": True}, r"u\[1, 0\] reaches past"),
        (lambda u, v, w, j: [(v, u)], {"cells": [[6, 0]]}, "reaches past"),
        (lambda u, v, w, j: [(v, u)], {"cells": [[0, 5]]}, r"cell \[0, 5\] is outside"),
        (
            lambda u, v, w, j: [(u, u[1, 0])],
            {},
            r"writes u\[0, 0\] while another reads .*u\[1, 0\]",
        ),
        (lambda u, v, w, j: [(u, v), (u[0, 1], v)], {}, "another writes it"),
        (lambda u, v, w, j: [(w(1), w[0, 1](1))], {"region": np.s_[:, ::2]}, r"w\[0, 1\]\(1\)"),
        (lambda u, v, w, j: [(u, u[0, 1])], {"cells": [[1, 4], [1, 0]]}, "another reads"),
        (lambda u, v, w, j: [(u, 1)], {"cells": [[1, 4], [1, 4]]}, "in the list twice"),
        (lambda u, v, w, j: [(u, u.at([1, 1]))], {}, r"reads it as u.at\("),
        (lambda u, v, w, j: [(u, 1), (u, 2)], {}, "assigned twice"),
        (lambda u, v, w, j: [(u + 1, 2)], {}, r"cannot assign to u\[0, 0\] \+ 1"),
        (lambda u, v, w, j: [(u, w)], {}, r"choose one, as in w\[0, 0\]\(0\)"),
        (lambda u, v, w, j: [(u, u[0])], {}, "each of the 2 axes"),
        (lambda u, v, w, j: [(u, grid.where(v, 1, 2))], {}, "a condition is needed"),
        (lambda u, v, w, j: [(u, grid.link_data())], {}, "for boundary conditions"),
        (lambda u, v, w, j: [(u, grid.parameter("v") * v)], {}, "both an array and a parameter"),
        (lambda u, v, w, j: [(j.link((1, 0)), u)], {}, "only the links that its cell stores"),
        (lambda u, v, w, j: [(j.link((-1, 0)), u[1, 0])], {}, "reaches past"),
        (lambda u, v, w, j: [(j(0), j(1)), (j(1), u)], {}, "while another writes it"),
        (lambda u, v, w, j: [(u, j.link((1, 1)))], {}, r"no link in direction \[1, 1\]"),
        (lambda u, v, w, j: [(u, sum([v] * 3000))], {}, "nested more than"),
        (lambda u, v, w, j: [], {}, "assigns nothing"),
    ],
)
def test_a_wrong_rule_is_refused(rule, options, message):
    dh = grid.DataHandling((4, 5), periodic=(False, True))
    fields = [
        dh.add_array("u"),
        dh.add_array("v"),
        dh.add_array("w", 2),
        dh.add_array("j", links=2),
    ]
    with pytest.raises(ringlet.ArgumentError, match=message):
        dh.compile(rule(*fields), **options)


def test_wrong_arguments_get_friendly_messages():
    dh, other = grid.DataHandling(5), grid.DataHandling(5)
    u, v, foreign = dh.add_array("u"), dh.add_array("v"), other.add_array("f")
    kernel = dh.compile([(v, u * grid.parameter("n", integer=True))], name="scale")
    for call, message in [
        (lambda: kernel(), "kernel 'scale': parameter 'n' needs a value"),
        (lambda: kernel(n=1.5), "takes an integer"),
        (lambda: kernel(n=1, m=2), "no 'm' to give a value to; it takes n, u, v"),
        (lambda: kernel(n=u), "takes a number, not an array"),
        (lambda: kernel(n=1, u=np.zeros(5)), "'u' is a NumPy array, in the host's memory.*assign"),
        (lambda: kernel(n=1, u=algo.zeros(5, float)), "'u' is a flat device array"),
        (lambda: kernel(np.zeros(5)), "copy them in with assign"),
        (lambda: kernel(n=1, u=v), "cannot be passed twice"),
        (lambda: kernel(n=1, u=foreign), "array 'f' is of another DataHandling"),
        (lambda: kernel(n=1, u=dh.add_array("k", dtype=int)), "'k' .int64.* cannot stand in"),
        (lambda: u + foreign, "array 'f' is of another DataHandling"),
        (lambda: dh.compile([(u, foreign)]), "array 'f' is of another DataHandling"),
        (lambda: dh.gather(foreign), "array 'f' is of another DataHandling"),
        (lambda: np.ones(5) * u, "NumPy array"),
        (lambda: dh.compile([(u, 1)], cells=np.nonzero([1])), "np.argwhere"),
        (lambda: max(u, v), "minimum and maximum"),
        (lambda: math.sin(u), "ringlet.grid's functions"),
    ]:
        with pytest.raises((TypeError, ringlet.ArgumentError), match=message):
            call()
    for device in algo.devices():
        if device is not dh.device:
            with pytest.raises(ringlet.ArgumentError, match="'g' is of another device"):
                kernel(n=1, u=grid.DataHandling(5, device=device).add_array("g"))
