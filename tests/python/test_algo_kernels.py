import functools
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from ringlet import ArgumentError, DeviceError, algo

pytestmark = pytest.mark.usefixtures("opencl")


@pytest.fixture
def axpy(opencl):
    return algo.Elementwise("int* y, const int* x, int a", "y[i] += a * x[i];", name="axpy")


def test_an_elementwise_kernel_runs_over_its_arrays_or_a_count(axpy):
    x, y = algo.array([1, 2, 3, 4], "i4"), algo.zeros(3, "i4")
    axpy(y, x[1:], 10)
    axpy(y, x, np.int64(-1), count=2)
    assert list(y) == [19, 28, 40]
    assert "y[i] += a * x[i];" in axpy.source


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        (lambda y: (y, y), ArgumentError, "'a' is missing"),
        (lambda y: (y, y, 1.5), TypeError, r"kernel axpy: argument 3 \('a'\) must be an integer"),
        (lambda y: (y, y, 2**31), ArgumentError, r"\('a'\) does not fit in int32"),
        (lambda y: (y, y, y), TypeError, r"\('a'\) must be a number"),
        (lambda y: (y, y, "1"), TypeError, r"\('a'\)"),
        (lambda y: (y, 1, 1), TypeError, r"\('x'\) must be a device array"),
        (lambda y: (y, y.get(), 1), TypeError, r"\('x'\).*ringlet.algo.array uploads it"),
        (lambda y: (y, y.view("f4"), 1), ArgumentError, r"\('x'\) must be an array of int, not"),
        (lambda y: (y, y[1:], 1), ArgumentError, r"\('x'\) has 2 elements and 'y' has 3"),
    ],
)
def test_a_wrong_argument_is_named(axpy, arguments, kind, message):
    with pytest.raises(kind, match=message):
        axpy(*arguments(algo.zeros(3, "i4")))


def test_vectors_structs_a_preamble_and_options():
    line = np.dtype([("slope", "f4"), ("offset", "i4")])
    kernel = algo.Elementwise(
        "float3* points, float3 shift, Line first, const Line* lines",
        "points[i] = SCALE * (points[i] + shift) + first.slope + lines[i].offset;",
        preamble="typedef struct { float slope; int offset; } Line;",
        flags="-DSCALE=2",
    )
    points = algo.array([[1, 2, 3], [4, 5, 6]], "f4")
    lines = np.array([(0.5, 100), (0, 200)], line)
    kernel(points, (1, 0, -1), lines[0], algo.array(lines.view("u1")))
    assert_array_equal(points, [[104.5, 104.5, 104.5], [210.5, 210.5, 210.5]])
    with pytest.raises(ArgumentError, match=r"\('first'\).*8 bytes, not.*4 bytes"):
        kernel(points, 0, bytes(4), algo.array(lines.view("u1")))
    with pytest.raises(ArgumentError, match=r"\('lines'\) has 1 elements"):
        kernel(points, 0, lines[0], algo.array(lines[:1].view("u1")))


def test_a_failed_build_gives_the_log():
    with pytest.raises(algo.BuildError, match=r"(?s)kernel broken.*absent") as raised:
        algo.Elementwise("int* x", "x[i] = absent;", name="broken")
    assert isinstance(raised.value, DeviceError) and "absent" in raised.value.log


def test_an_explicit_kernel_has_groups_local_memory_and_events(opencl):
    reverse = algo.Kernel(
        "int* x, __local int* tile",
        """tile[get_local_id(0)] = x[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[i] = tile[get_local_size(0) - 1 - get_local_id(0)];""",
    )
    x = algo.array(range(6), "i4")
    event = reverse(x, algo.Local(3), global_size=6, group_size=3, wait_for=[opencl.marker()])
    event.wait()
    assert event.done and event.duration > 0
    assert list(x) == [2, 1, 0, 5, 4, 3]
    large = 2 * reverse.max_work_group
    with pytest.raises(DeviceError, match=f"too large.*{large // 2}"):
        reverse(x, algo.Local(3), global_size=large, group_size=large)
    with pytest.raises(DeviceError, match="local memory"):
        reverse(x, algo.Local(opencl.local_memory), global_size=6)
    with pytest.raises(TypeError, match=r"\('tile'\) must be a ringlet.algo.Local"):
        reverse(x, 3, global_size=6)


def test_a_scanner_fuses_a_selection_and_keeps_its_total():
    select = algo.Scanner(
        "u4",
        5,
        arguments="const float* x, float* kept, float limit",
        input="x[i] > limit",
        output="if (value) kept[exclusive] = x[i];",
    )
    kept = algo.zeros(5, "f4")
    select(algo.array([3, 1, 4, 1, 5], "f4"), kept, 2)
    assert list(kept[: select.total[0]]) == [3, 4, 5]
    with pytest.raises(ArgumentError, match="6 elements are over the scanner's capacity of 5"):
        select(algo.zeros(6, "f4"), kept, 2)


def test_a_reducer_fuses_a_map_and_draws_random_numbers():
    inside = algo.Reducer(
        "u8", arguments="ulong seed", input="length(philox_uniform4(seed, 0, i).xy) < 1"
    )
    assert inside(7, count=10**6) / 10**6 == pytest.approx(np.pi / 4, abs=2e-3)
    out = algo.empty(1, "u8")
    assert inside(7, count=10**6, out=out)[0] == inside(7, count=10**6)


def test_a_profile_counts_only_what_is_inside_it(axpy):
    y = algo.zeros(1000, "i4")
    axpy(y, y, 1)

    @algo.scope("step")
    def step():
        axpy(y, y, 1)
        time.sleep(0.01)

    with algo.profile() as outer:
        step()
        with algo.profile() as inner:
            step()
            y.get()
    step()
    counted = [("scope", "step", 2, 0), ("kernel", "axpy", 2, 0), ("transfer", "read", 1, 4000)]
    assert [(row.kind, row.name, row.calls, row.bytes) for row in outer.rows] == counted
    assert [row.calls for row in inner.rows] == [1, 1, 1]
    assert outer.rows[0].seconds >= 0.02 and outer.rows[1].seconds > 0
    assert str(outer).splitlines()[2].split()[:3] == ["kernel", "axpy", "2"]


def test_a_count_stays_inside_a_slice():
    whole, sums = algo.zeros(100, "f4"), algo.zeros(100, "f4")
    fill = algo.Elementwise("float* y, float a", "if (a > 0) y[i] = a;")
    for call in (
        lambda: fill(whole[:10], 1.0, count=11),
        *(
            functools.partial(
                algo.Elementwise("float* y, const float* x, int m", code),
                whole[:10],
                sums,
                5,
                count=11,
            )
            for code in ("y[i] = i < m ? x[i] : 0;", "y[n - 1 - (int)i] = 1;", "*(y + i) = 1;")
        ),
        lambda: algo.Reducer("f4")(whole[:10], count=11),
        lambda: algo.Scanner("f4", 100)(sums, whole[:10], count=11),
    ):
        with pytest.raises(ArgumentError, match="has 10 elements"):
            call()
    with pytest.raises(ArgumentError, match="does not fit in float32"):
        fill(whole, 1e39)
    fill(whole[:10], 1.0, count=10)
    assert whole.get().sum() == 10
