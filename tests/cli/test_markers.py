"""Which pixels are a measurement: markers, limits, and the masks and flat fields of files."""

import h5py
import hdf5plugin
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import RINGS, flat_frames, pattern, refused, scan, write_master, write_poni

WHOLE = "--poni g.poni --bins 1 --split none --no-solid-angle"
PILATUS = (195, 487)


def write_nexus(frames, packed=False, **fields):
    with h5py.File("f.h5", "w") as file:
        group = file.create_group("entry/instrument/detector")
        group.attrs["NX_class"] = "NXdetector"
        storage = dict(chunks=(1, *frames.shape[1:]), **hdf5plugin.Bitshuffle()) if packed else {}
        group.create_dataset("data", data=frames, **storage)
        for key, value in fields.items():
            group[key] = value


def means(*words):
    return scan("f.h5", WHOLE, *words)["data/I"][:, 0]


def difference(rate, shape=PILATUS, seed=0):
    random = np.random.default_rng(seed)
    return random.poisson(rate, shape) - random.poisson(rate, shape)


@pytest.mark.parametrize("dummy", ["0", "-1", "7 --dummy-tolerance 1"])
def test_a_dummy_adds_to_the_markers(dummy, device):
    write_poni()
    frames = flat_frames([10, 10], np.uint32)
    frames[1, 0, 0], frames[:, 1, 1] = 2**32 - 1, 900_000
    write_nexus(frames, saturation_value=800_000)
    result = scan("f.h5", WHOLE, "--dummy", dummy, "--device", device)
    assert_array_equal(result["data/I"], 10)
    assert_array_equal(result["frames/overloads"], [1, 2])
    assert_allclose(means("--keep-markers --device", device), frames.mean((1, 2)), rtol=1e-6)


@pytest.mark.parametrize("dtype", ["u2", "u4"])
@pytest.mark.parametrize("named_by", ["geometry", "file"])
def test_a_counters_minus_two_is_a_marker_in_unsigned_frames(dtype, named_by, device):
    frames = np.full((1, 512, 512), 10, dtype)
    frames[0, 50, 50] = np.iinfo(dtype).max - 1
    if named_by == "file":
        write_poni()
        write_nexus(frames, description="Dectris EIGER2 Si 250K")
    else:
        write_poni(Detector="Eiger2_250k", Detector_config="{}")
        write_nexus(frames)
    assert means("--device", device) == 10


def test_the_last_counts_of_eight_bits_are_data():
    write_poni()
    write_nexus(flat_frames([254], np.uint8), description="Dectris EIGER2")
    assert means() == 254


@pytest.mark.parametrize(
    ("dtype", "values", "fields"),
    [
        ("i2", [-32768, 32767], dict(saturation_value=32766, underload_value=-32767)),
        ("i4", [-(2**31), 2], dict(underload_value=1 - 2**31)),
        ("f4", [60000.5, np.nan], dict(saturation_value=60000)),
        ("f8", [-10.25, 7e4], dict(saturation_value=60000, underload_value=-10)),
        ("i2", [4095, 2], dict(description="Lambda", saturation_value=4095, bit_depth_readout=12)),
    ],
)
def test_values_past_a_files_limits_are_left_out(dtype, values, fields, device):
    write_poni()
    frames = flat_frames([2], dtype)
    frames[0, 0, :2] = values
    write_nexus(frames, **fields)
    result = scan("f.h5", WHOLE, "--device", device)
    assert result["data/I"] == 2
    assert result["frames/overloads"] == (frames > 2).sum()


@pytest.mark.parametrize("wide", ["i8", "u4", "f4"])
def test_markers_follow_the_stored_type(wide, device):
    write_poni()
    frames = flat_frames([2])
    frames[0, 1, 1] = 65535
    with h5py.File("f.h5", "w") as file:
        layout = h5py.VirtualLayout(frames.shape, wide)
        layout[:] = h5py.VirtualSource(file.create_dataset("stored", data=frames))
        file.create_virtual_dataset("entry/data/data", layout)
    result = scan("f.h5", WHOLE, "--device", device)
    assert (result["data/I"], result["frames/overloads"]) == (2, 1)


def test_a_jungfrau_has_negative_data(device):
    write_poni()
    frames = flat_frames([1], np.int16)
    frames[0, 0, :3] = -1, -2, -3
    write_nexus(frames, description="JUNGFRAU 4M")
    assert means("--device", device) == frames.mean()


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("dtype", ["i4", "f4"])
def test_each_frame_of_a_counter_shows_whether_it_has_negative_data(dtype, packed, device):
    write_poni(Detector="Pilatus100k", Detector_config="{}")
    random = np.random.default_rng(1)
    raw = [random.poisson(rate, PILATUS) for rate in (0.01, 3, 1000)]
    for frame in raw:
        frame[7, ::20], frame[90:95] = -2, -1
    processed = [difference(rate) for rate in (0.03, 3, 1e5)] + [random.poisson(3, PILATUS) - 1]
    frames = np.array([0 * raw[0], raw[0], *processed, *raw], dtype)
    write_nexus(frames, packed)
    expected = [0, *(f[f >= 0].mean() for f in raw[:1]), *(f.mean() for f in processed)]
    expected += [f[f >= 0].mean() for f in raw]
    found = means("--device", device)
    assert_allclose(found, expected, rtol=1e-5, atol=1e-6)
    assert means("--frames 7 --device", device) == found[7]


def test_fractions_are_data_beside_a_counters_markers(device):
    write_poni(Detector="Pilatus100k", Detector_config="{}")
    frames = np.random.default_rng(2).normal(0, 2, (1, *PILATUS)).astype("f4")
    expected = frames[0, 1:].mean(dtype=float)
    frames[0, 0] = np.resize([-1, -2], PILATUS[1])
    write_nexus(frames)
    assert_allclose(means("--device", device), expected, atol=1e-6)


@pytest.mark.parametrize(("factor", "dtype"), [(1 / 1.3, "f4"), (0.01, "f8"), (5, "i4")])
def test_the_markers_of_a_frame_that_has_been_scaled(factor, dtype, device):
    write_poni(Detector="Pilatus100k", Detector_config="{}")
    raw = np.random.default_rng(3).poisson(3, PILATUS)
    raw[7, ::20], raw[90:100] = -2, -1
    write_nexus((raw * factor).astype(dtype)[None])
    assert_allclose(means("--device", device), factor * raw[raw >= 0].mean(), rtol=1e-6)


@pytest.mark.parametrize("packed", [False, True])
def test_gaps_show_a_counter_that_nothing_names(packed, device):
    write_poni()
    raw = np.random.default_rng(5).poisson(3, PILATUS)
    raw[7, ::20], raw[:, 200:207] = -2, -1
    sparse = np.random.default_rng(6).poisson(0.01, PILATUS) - 1
    write_nexus(np.array([raw, raw, difference(3), sparse], "i4"), packed)
    expected = [raw[raw >= 0].mean()] * 2 + [difference(3).mean(), sparse.mean()]
    assert_allclose(means("--device", device), expected, rtol=1e-5)
    assert_allclose(means("--frames 0 --keep-markers"), raw.mean(), rtol=1e-6)


def test_empty_pixels_less_a_background_are_no_gaps():
    write_poni(Detector="Pilatus100k", Detector_config="{}")
    frame = np.random.default_rng(4).poisson(0.01, PILATUS) - 0.01
    assert (frame < 0).all(0).any()
    write_nexus(frame[None])
    assert_allclose(means(), frame.mean(), atol=1e-8)


@pytest.mark.parametrize("dtype", ["i2", "i4", "i8", "u8", "f4", "f8"])
def test_a_counters_top_value_in_a_type_that_it_was_cast_to(dtype, device):
    write_poni()
    frames = flat_frames([2], dtype)
    frames[0, 0, 0] = np.iinfo(dtype).max if dtype in ("i2", "i4") else 2**32 - 1
    write_nexus(frames, description="Dectris EIGER2")
    assert means("--device", device) == 2


def test_negatives_that_may_be_either_are_refused():
    write_poni(Detector="Pilatus100k", Detector_config="{}")
    frame = difference(0.005).astype("i4")
    write_nexus(frame[None])
    message = refused(1, "integrate f.h5", WHOLE)
    assert "f.h5" in message and "lone -1" in message and "--keep-markers" in message
    assert_allclose(means("--keep-markers"), frame.mean(), atol=1e-9)
    assert_allclose(means("--dummy -1"), frame[frame >= 0].mean(), rtol=1e-6)


def test_gaps_among_negative_data_need_a_mask():
    write_poni()
    frame = difference(3).astype("i4")
    frame[:, 100:107] = -1
    write_nexus(frame[None], description="PILATUS 300K")
    assert "gaps of -1" in refused(1, "integrate f.h5", WHOLE)
    gaps = np.broadcast_to((frame == -1).all(0), PILATUS)
    np.save("gaps", gaps)
    assert_allclose(means("--mask gaps.npy"), frame[~gaps].mean(), atol=1e-6)


def test_each_frame_may_have_a_mask_of_its_own(device):
    write_poni()
    frames, masks = flat_frames([2] * 20), np.zeros((20, 4, 4), "i4")
    for number in range(1, 20, 3):
        frames[number].flat[number % 16] = masks[number].flat[number % 16] = 1000
    frames[4, 3, 3] = 65535
    write_nexus(frames, packed=True, pixel_mask=masks)
    result = scan("f.h5", WHOLE, "--save-sums --device", device)
    assert_array_equal(result["data/I"], 2)
    assert_array_equal(result["sums/count"][:, 0], (frames == 2).sum((1, 2)))
    assert_array_equal(result["frames/overloads"], np.arange(20) == 4)


@pytest.mark.parametrize("mask", [np.zeros((8, 8), "i4"), h5py.ExternalLink("gone.h5", "/mask")])
def test_a_mask_settles_one_that_cannot_be_used(mask):
    write_poni()
    write_nexus(flat_frames([2]), pixel_mask=mask)
    message = refused(1, "integrate f.h5", WHOLE)
    assert "f.h5" in message and "--mask" in message
    np.save("mask", np.zeros((4, 4), "u1"))
    assert means("--mask mask.npy") == 2


def test_a_mask_settles_masks_of_single_frames_that_cannot_be_read():
    write_poni()
    write_nexus(flat_frames([2, 2]))
    with h5py.File("f.h5", "a") as file:
        mask = file["entry/instrument/detector"].create_dataset(
            "pixel_mask", (2, 4, 4), "i4", chunks=(1, 4, 4), compression="gzip"
        )
        for frame in range(2):
            mask.id.write_direct_chunk((frame, 0, 0), b"no gzip stream")
    assert "--mask" in refused(1, "integrate f.h5", WHOLE)
    np.save("mask", np.zeros((4, 4), "u1"))
    assert_array_equal(means("--mask mask.npy"), 2)


def test_what_a_virtual_dataset_does_not_map_is_no_measurement(device):
    write_poni(side=8)
    with h5py.File("f.h5", "w") as file:
        module = h5py.VirtualSource(
            file.create_dataset("module", data=np.full((4, 3, 8), 100, "u2"))
        )
        layout = h5py.VirtualLayout((4, 8, 8), "u2")
        layout[:, :3], layout[:2, 5:] = module, module[:2]
        file.create_virtual_dataset("entry/data/data", layout)
    result = scan("f.h5", WHOLE, "--save-sums --device", device)
    assert_array_equal(result["data/I"], 100)
    assert_array_equal(result["sums/count"][:, 0], [48, 48, 24, 24])


def write_uncorrected(name, gain):
    gains = np.ones((4, 4), "f4")
    gains[1:3, 1:3] = gain
    detector = {"flatfield_correction_applied": 0, "detectorSpecific/flatfield": gains}
    write_master(name, (1000 / gains)[None].astype("u2"), detector=detector)


def test_a_flat_field_that_the_detector_has_not_applied(device):
    write_poni()
    write_uncorrected("a", 1.25)
    words = f"a_master.h5 --poni g.poni {RINGS} --device {device}"
    assert_allclose(pattern(words)[1], 1000, rtol=1e-6)
    np.save("flat", flat_frames(2))
    assert_allclose(pattern(words, "--flat flat.npy")[1], [400, 500, 500], rtol=1e-6)
    write_uncorrected("b", 2)
    assert "another flat field" in refused(1, "integrate b_master.h5", words)
