from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from ringlet import ArgumentError, algo

pytestmark = pytest.mark.usefixtures("opencl")


def numbers(dtype, shape=70001, seed=0):
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return rng.normal(size=shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def same(found, expected):
    assert_array_equal(found, expected, strict=True)


def test_results_are_of_the_kind_that_came_in():
    keys = numbers("u4")
    for function, expected in [
        (algo.sort, np.sort(keys)),
        (algo.argsort, np.argsort(keys, kind="stable")),
        (algo.inclusive_scan, np.cumsum(keys, dtype="u4")),
        (algo.exclusive_scan, np.cumsum(keys, dtype="u4") - keys),
    ]:
        assert type(function(keys)) is np.ndarray
        same(function(keys), expected)
        resident = algo.array(keys)
        same(function(resident).get(), expected)
        same(resident.get(), keys)
        same(function(keys[:0]), expected[:0])


def test_results_go_to_out():
    host = numbers("u4")
    expected = np.sort(np.cumsum(host, dtype="u4"))
    for array in algo.array(host), host:
        assert algo.inclusive_scan(array, out=array) is array
        assert algo.sort(array, out=array) is array
        same(np.asarray(array), expected)
    with pytest.raises(ArgumentError, match=r"out must be of shape \(70001,\)"):
        algo.sort(host, out=host[1:])


def test_sums_of_narrow_types_are_numpy_s():
    for values in numbers("u1"), numbers("u1") > 9:
        same(algo.inclusive_scan(values), np.cumsum(values))
        same(algo.sum(values), values.sum())


def test_segments_operators_and_the_total():
    total = algo.empty(1, "i4")
    values = np.int32([3, 1, 4, 1, 5])
    sums = algo.exclusive_scan(values, starts=[False, False, True, False, False], total=total)
    assert (sums.get().tolist(), total[0]) == ([0, 3, 0, 4, 5], 10)
    same(algo.inclusive_scan(values, op="max"), np.maximum.accumulate(values))
    latest = algo.exclusive_scan(
        np.int64([7, -(2**63), 9]), op="b == LONG_MIN ? a : b", neutral=-(2**63)
    )
    assert latest.tolist() == [-(2**63), 7, 7]
    with pytest.raises(ArgumentError, match="neutral"):
        algo.inclusive_scan(values, op="a * b")


def test_a_scan_of_matrices_keeps_their_order():
    matrices = numbers("u4", (3001, 2, 2)) | np.eye(2, dtype="u4")
    matrices[:, 0, 1] &= ~np.uint32(1)  # the determinants are odd, so no product decays to 0
    products = [matrices[0]]
    for matrix in matrices[1:]:
        products.append(products[-1] @ matrix)
    found = algo.inclusive_scan(
        matrices.reshape(-1, 4),
        op="times(a, b)",
        neutral="(uint4)(1, 0, 0, 1)",
        preamble="Sum times(Sum a, Sum b) { return a.xxzz * b.xyxy + a.yyww * b.zwzw; }",
    )
    same(found, np.reshape(products, (-1, 4)))


def test_reductions_are_numpy_s():
    values = numbers("f4", (331, 211))
    for name in "min", "max", "argmin", "argmax":
        assert getattr(algo, name)(values) == getattr(np, name)(values)
    assert_allclose(algo.sum(values, dtype="f8"), values.sum(dtype="f8"), rtol=1e-12)
    a, b = numbers("i4") >> 8, numbers("u1")
    assert algo.dot(a, b) == np.dot(a.astype("i8"), b)
    assert algo.sum(values[:0], dtype="f8") == 0
    with pytest.raises(ArgumentError, match="min: the array is empty"):
        algo.min(values[:0])


def test_vectors_are_reduced_whole_or_lane_by_lane():
    points = numbers("i2", (1001, 3))
    resident = algo.array(points)
    for axis in None, 0:
        same(algo.sum(resident, axis), points.sum(axis))
        same(algo.max(resident, axis), points.max(axis))


@pytest.mark.parametrize("dtype", ["f4", "u1"])
def test_histograms_are_numpy_s(dtype):
    values = numbers(dtype).round(1)
    for call in [(), (30, (-1.5, 1.5)), (256, (0, 256)), ([-9, 0, 0.25, 2, 200],)]:
        for some in values, values[:1], values[:0]:
            counts, edges = algo.histogram(some, *call)
            same(counts, np.histogram(some, *call)[0])
            same(edges, np.histogram(some, *call)[1])


def test_selection():
    points = numbers("f4", (1001, 3))
    flags = points[:, 0] > 0
    indices = np.random.default_rng(1).integers(0, 1001, 3000)
    same(algo.compact(points, flags), points[flags])
    same(algo.nonzero(flags), np.flatnonzero(flags))
    same(algo.gather(points, indices), points[indices])
    same(algo.gather(points, []), points[:0])
    target = algo.zeros((4, 3), "f4")
    assert algo.scatter([[1, 1, 1], [2, 2, 2], [3, 3, 3]], [3, 0, 3], target) is target
    assert_array_equal(target.get()[:, 2], [2, 0, 0, 3])
    with pytest.raises(ArgumentError, match=r"indices\[1\] is -1"):
        algo.gather(points, [0, -1])
    with pytest.raises(TypeError, match="compact"):
        algo.gather(points, flags)


def test_several_arrays_are_sorted_by_a_key():
    keys, points, flags = numbers("u4"), numbers("f4", (70001, 3)), numbers("u1") > 99
    order = np.argsort(-(keys % 1024).astype("i8"), kind="stable")
    for arrays in (keys,), (keys, keys + 1), (keys, points, flags):
        found = algo.sort_by_key(*arrays, descending=True, key_bits=10)
        for result, array in zip(found, arrays, strict=True):
            same(result, array[order])
    with pytest.raises(ArgumentError, match=r"values\[1\] has 3 elements"):
        algo.sort_by_key(keys, keys, keys[:3])
    with pytest.raises(ArgumentError, match="numbers, not float3"):
        algo.sort(points)


def test_a_sorter_works_in_place_within_its_capacity():
    sorter = algo.Sorter("u4", 3, value_dtype="f4")
    keys, values = algo.array([2, 1, 2], "u4"), algo.array([5, 6, 7], "f4")
    sorter(keys, values)
    assert (list(keys), list(values)) == ([1, 2, 2], [6, 5, 7])
    with pytest.raises(ArgumentError, match="capacity of 3"):
        sorter(algo.zeros(4, "u4"), algo.zeros(4, "f4"))


def test_random_numbers():
    assert list(algo.random_bits(4, seed=0)) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    bits = algo.random_bits(1000, seed=2**64 - 1, stream=5).get()
    uniform = algo.random_uniform(1000, seed=2**64 - 1, stream=5, low=0, high=2)
    assert_array_equal(uniform, (bits >> 8) * 2.0**-23)
    normal = algo.random_normal(100000, seed=1, mean=3, sigma=2).get()
    assert_allclose([normal.mean(), normal.std()], [3, 2], atol=0.02)


def test_threads_share_a_device():
    arrays = [numbers("u4", 100003, seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda keys: (algo.sort(keys), algo.sum(keys)), arrays))
    for keys, (ordered, total) in zip(arrays, found, strict=True):
        same(ordered, np.sort(keys))
        same(total, keys.sum())


@pytest.mark.parametrize("neutral", [np.inf, 2**31, 0.5, (1, 1), "-INFINITY"])
def test_a_neutral_value_must_fit_the_sums(neutral):
    with pytest.raises(ArgumentError, match="neutral"):
        algo.exclusive_scan(np.int32([3, 1]), op="min(a, b)", neutral=neutral)
    with pytest.raises(ArgumentError, match="neutral"):
        algo.Reducer("i4", op="min(a, b)", neutral=neutral)


def test_a_neutral_value_may_have_lanes():
    found = algo.exclusive_scan(np.float32([[3, 1], [1, 5]]), op="min(a, b)", neutral=(np.inf, 0.1))
    same(found, np.float32([[np.inf, 0.1], [3, 0.1]]))


def test_types_that_would_change_the_values_are_refused():
    with pytest.raises(ArgumentError, match="floats"):
        algo.sum([1.5], dtype="i4")
    with pytest.raises(TypeError, match="booleans"):
        algo.sum([255, 1], dtype=bool)
    assert list(algo.array([0, 2], bool)) == [0, 1]


def test_a_refused_sort_leaves_out_alone():
    out = algo.zeros(2, "f4")
    with pytest.raises(ArgumentError, match="key_bits"):
        algo.sort(np.float32([2, 1]), key_bits=3, out=out)
    assert list(out) == [0, 0]
