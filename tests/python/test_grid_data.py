"""Arrays, slices, ghost layers, and which copy is current."""

import threading

import numpy as np
import pytest
import ringlet
from ringlet import algo, grid

pytestmark = pytest.mark.usefixtures("opencl")
random = np.random.default_rng(1)


@pytest.mark.parametrize("shape", [(131,), (5, 37), (3, 7, 17)])
@pytest.mark.parametrize("layout", ["planes", "interleaved"])
def test_slices_behave_as_numpy_s(shape, layout):
    dh = grid.DataHandling(shape, ghost_layers=2)
    dh.add_array("t", (2, 3), layout=layout)
    model = random.random((*(size + 4 for size in shape), 2, 3))
    dh.assign("t", model, ghosts=True)
    inner = model[(slice(2, -2),) * len(shape)]
    regions = [np.s_[1:-1], np.s_[-2], np.s_[::3], np.s_[2:999], np.s_[2:1]]
    for region in regions + [np.s_[1, 2::5], np.s_[::2, -1]] * (len(shape) > 1):
        dh.assign("t", values := random.random(inner[region].shape), region)
        inner[region] = values
        np.testing.assert_array_equal(dh.gather("t", region), inner[region])
        assert dh.sum("t", region) == pytest.approx(inner[region].sum())
        dh.fill("t", -3, region, ghosts=True, component=(1, 0))
        model[region][..., 1, 0] = -3
        np.testing.assert_array_equal(dh.gather("t", ghosts=True), model)
    assert dh.min("t", np.s_[..., 1:], component=(0, 2)) == inner[..., 1:, 0, 2].min()
    assert dh.max("t", ghosts=1) == model[(slice(1, -1),) * len(shape)].max()


@pytest.mark.parametrize(
    ("shape", "periodic"),
    [((2,), [True]), ((4, 19), [True, True]), ((3, 4, 17), [True, False, True])],
)
def test_periodic_ghosts_are_images_with_edges_and_corners(shape, periodic):
    dh = grid.DataHandling(shape, periodic, ghost_layers=3, dtype=np.int16)
    dh.add_array("k", 2)
    values = random.integers(-99, 99, (*(size + 6 for size in shape), 2))
    dh.assign("k", values, ghosts=True)
    for axis, size in enumerate(shape):
        if periodic[axis]:
            values = np.take(values, np.arange(-3, size + 3) % size + 3, axis)
    with algo.profile() as measured:
        dh.synchronize("k")
        dh.synchronize()
    assert [(row.name, row.calls) for row in measured.rows] == [("synchronize", 1)]
    np.testing.assert_array_equal(dh.gather("k", ghosts=True), values)
    dh.fill("k", 100, 0)
    assert dh.max("k", 3 + shape[0], ghosts=True) == 100


def test_the_host_and_the_device_never_see_stale_values():
    dh = grid.DataHandling((4, 5), periodic=(True, False))
    u, v = dh.add_array("u"), dh.add_array("v")
    copy = dh.compile([(v, u[-1, 0])])
    with dh.host("u") as values:
        values[3, 2] = 9
        for refused in (copy, lambda: dh.gather("u"), lambda: dh.swap("u", "v")):
            with pytest.raises(ValueError, match="'u' is open on the host"):
                refused()
    with pytest.raises(ValueError, match="read-only"):
        values[0, 0] = 1
    assert dh.is_on_host("u")
    with dh.host("u", ghosts=True) as values:
        assert values[0, 3] == 9
    dh.swap("u", "v")
    assert (dh.is_on_host("u"), dh.is_on_host("v")) == (False, True)
    copy(u=v, v=u)
    assert not dh.is_on_host("v")
    with dh.host(u) as values:
        assert values[0, 2] == values.sum() == 9


def test_sums_keep_small_values_and_nan_wins():
    dh = grid.DataHandling(100_003, dtype=np.float32)
    u = dh.add_array("u")
    dh.fill(u, 0.1)
    assert dh.sum(u) == pytest.approx(100_003 * float(np.float32(0.1)), rel=1e-12)
    dh.fill(u, np.nan, 77)
    assert np.isnan([dh.min(u), dh.max(u), dh.sum(u)]).all()
    assert dh.sum(u != u) == 1
    dh.add_array("k", dtype=np.int64)
    dh.fill("k", 2**62 + 1, 5)
    assert dh.gather("k", 5) == 2**62 + 1
    dh.fill("k", 2**62, np.s_[:8])
    assert dh.sum("k") == 2.0**65


def test_values_pass_to_and_from_algo_on_the_device():
    dh = grid.DataHandling((3, 5), dtype=np.float32)
    u = dh.add_array("u")
    dh.assign(u, algo.arange(15, dtype=np.float32))
    dh.assign(u, algo.inclusive_scan(dh.gather_on_device(2 * u)))
    np.testing.assert_array_equal(dh.gather(u).ravel(), np.cumsum(2 * np.arange(15)))
    like = dh.add_array_like("w", u)
    assert (like.dtype, like.ghost_layers, dh.names) == (np.float32, 1, ["u", "w"])


def test_a_watch_names_the_array_and_the_step_that_first_went_wrong():
    dh = grid.DataHandling((3, 40), dtype=np.float32, watch=True)
    a, b = dh.add_array("a"), dh.add_array("b")
    dh.fill(b, 2, np.s_[1, 17])
    square = dh.compile([(a, a + b / 1e30), (b, b * b)], name="square")
    for dh.step in range(20):
        square()
    with pytest.raises(
        ringlet.NotFiniteError, match="'b'.* step 6, in call 7 of .*'square'"
    ) as caught:
        dh.gather("a")
    assert (caught.value.array, caught.value.step) == ("b", 6)
    assert np.isinf(dh.gather("a")).sum() == 1
    with pytest.raises(FloatingPointError):
        for _ in range(1100):
            square()


def test_check_finite_looks_at_the_domain():
    dh = grid.DataHandling((3, 4))
    dh.add_array("a"), dh.add_array("b", 2)
    dh.fill("a", np.nan, 0, ghosts=True)
    dh.check_finite()
    dh.fill("b", -np.inf, np.s_[2, 3], component=1)
    dh.step = 12
    dh.check_finite("a")
    with pytest.raises(ringlet.NotFiniteError, match="'b' holds NaN or infinity at step 12"):
        dh.check_finite()


def test_threads_take_turns():
    dh = grid.DataHandling(40, watch=True)
    u = dh.add_array("u")
    count = dh.compile({u: u + 1})
    threads = [threading.Thread(target=lambda: [count() for _ in range(400)]) for _ in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert dh.min(u) == dh.max(u) == 1600


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda dh: grid.DataHandling((2, 2, 2, 2)), "one to three axes"),
        (lambda dh: grid.DataHandling((4, 0)), "shape 4 x 0"),
        (lambda dh: grid.DataHandling((4, 4), spacing=(1, 0)), "spacing must be positive"),
        (lambda dh: grid.DataHandling((4, 4), (True,) * 3), "periodic has 3 entries"),
        (lambda dh: grid.DataHandling((4, 4), transform=[[1, 2], [2, 4]]), "no inverse"),
        (lambda dh: grid.DataHandling((2**20, 2**20)).add_array("u"), "cannot allocate"),
        (lambda dh: dh.add_array("u"), "'u' already"),
        (lambda dh: dh.add_array("a/b"), "without a slash"),
        (lambda dh: dh.add_array("j", links=3), "array 'j'.* 2 or 4 links, not 3"),
        (lambda dh: dh.add_array("w", dtype=np.uint64), "use int64"),
        (lambda dh: dh.gather("w"), "no array 'w'; there are u, k"),
        (lambda dh: dh.gather("u", 4), "index 4 is outside the 4 cells of axis 0"),
        (lambda dh: dh.gather("u", np.s_[::-1]), "step of a slice must be positive"),
        (lambda dh: dh.gather("u", ghosts=2), "2 ghost layers, and array 'u' has 1"),
        (lambda dh: dh.gather("k", component=2), "no index 2"),
        (lambda dh: dh.min("u", np.s_[2:2]), "empty"),
        (lambda dh: dh.fill("k", 300), "does not fit in uint8"),
        (lambda dh: dh.assign("k", np.full((4, 5, 2), 0.5)), "does not fit in uint8"),
        (lambda dh: dh.assign("u", np.zeros((5, 4))), r"takes the shape \(4, 5\), not \(5, 4\)"),
        (lambda dh: dh.swap("u", "k"), r"'u' \(float64 .*'k' \(2 uint8"),
    ],
)
def test_wrong_calls_name_the_cause(call, message):
    dh = grid.DataHandling((4, 5))
    dh.add_array("u"), dh.add_array("k", 2, dtype=np.uint8)
    with pytest.raises(ringlet.Error, match=message):
        call(dh)
    assert dh.names == ["u", "k"]
