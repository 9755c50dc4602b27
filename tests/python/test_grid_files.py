"""Checkpoints, VTK files and pictures."""

import re
import resource
import signal
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import ringlet
from helpers import ROOT
from PIL import Image
from ringlet import grid

pytestmark = pytest.mark.usefixtures("opencl")
random = np.random.default_rng(4)


def channel():
    dh = grid.DataHandling((24, 17), periodic=(True, False), dtype=np.float32)
    fluid = grid.LatticeBoltzmann(dh, 0.05, force=(1e-5, 0))
    fluid.boundaries.set(block := fluid.wall(), np.s_[3:6, 4:9])
    return dh, fluid, block


def test_a_restart_equals_an_unbroken_run():
    dh, fluid, block = channel()
    fluid.boundaries.set(block, np.s_[12, 2:5])
    fluid.run(33)
    grid.save(dh, "run.h5", notes={"time": 0.25, "φ": -1})
    fluid.run(40)
    second, restarted, _ = channel()
    restarted.run(5)
    assert grid.load(second, "run.h5") == {"time": 0.25, "φ": -1}
    restarted.run(40)
    assert second.step == 73
    assert second.gather("pdf").tobytes() == dh.gather("pdf").tobytes()
    with h5py.File("run.h5") as file:
        assert list(file["arrays"]) == ["pdf", "pdf_flags"]


def sample():
    """The domain of samples/grid-1.h5."""
    return grid.DataHandling((2, 3), (True, False), origin=(1, 2), spacing=(0.5, 0.25))


def test_the_sample_of_version_1_opens():
    dh = sample()
    assert grid.load(dh, ROOT / "tests/samples/grid-1.h5") == {"time": 1.5}
    assert (dh.step, dh.names) == (7, ["j", "u"])
    np.testing.assert_array_equal(dh.gather("u"), [[0, 1, 2], [3, 4, 5]])
    j = dh.array("j")
    assert (j.dtype, j.ghost_layers, j.value_shape) == (np.int16, 2, (4, 3))
    assert dh.min(j, ghosts=True) == 9 and repr(j.link((1, 0), 2)) == "-j[1, 0](0, 2)"


def test_a_checkpoint_that_does_not_fit_changes_nothing():
    dh = sample()
    dh.add_array("a"), dh.add_array("b", 200)
    dh.assign("b", values := random.random((2, 3, 200)))
    grid.save(dh, "good.h5")
    whole = Path("good.h5").read_bytes()
    at = whole.index(values[1, 1].tobytes())
    Path("flipped.h5").write_bytes(whole[:at] + b"\1\2" + whole[at + 2 :])
    Path("cut.h5").write_bytes(whole[:-3000])
    Path("text.h5").write_text("no checkpoint\n")
    h5py.File("other.h5", "w").close()
    Path("newer.h5").write_bytes(whole)
    with h5py.File("newer.h5", "r+") as file:
        file.attrs["format_version"] = 3
    dh.fill("a", 5)
    for name, cause in [
        ("flipped", "array 'b'"),
        ("cut", ""),
        ("text", ""),
        ("other", "not a checkpoint"),
        ("newer", "version 3"),
        ("absent", "no such file"),
    ]:
        with pytest.raises(ringlet.FileError, match=f"{name}.h5: .*{cause}"):
            grid.load(dh, f"{name}.h5")
    assert dh.min("a") == 5

    with pytest.raises(ringlet.FileError, match=r"origin \[1, 2\], not \[0, 0\]"):
        grid.load(grid.DataHandling((2, 3), (True, False)), "good.h5")
    for name, message in [
        ("b", "holds 'b' as 200 float64 .*not as float64"),
        ("c", "no array 'c'"),
    ]:
        (other := sample()).add_array(name)
        with pytest.raises(ringlet.FileError, match=message):
            grid.load(other, "good.h5")
        assert other.names == [name]


@pytest.mark.parametrize(("write", "name"), [(grid.save, "a.h5"), (grid.write_vtk, "a.vti")])
def test_a_failed_write_leaves_the_old_file(write, name):
    dh = grid.DataHandling((200, 200))
    dh.add_array("u")
    write(dh, name)
    old = Path(name).read_bytes()
    dh.fill("u", 1)
    with pytest.raises(FileExistsError):
        write(dh, name)
    handler, limits = (
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(ringlet.FileError, match=name):
            write(dh, name, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits), signal.signal(signal.SIGXFSZ, handler)
    assert [path.name for path in Path().iterdir()] == [name] and Path(name).read_bytes() == old


def read_vtk(path):
    """The ImageData element, and the arrays as [x, y, z, component]."""
    head, raw = Path(path).read_bytes().split(b'<AppendedData encoding="raw">_')
    image = ElementTree.fromstring(head + b"</VTKFile>").find("ImageData")
    shape = [max(int(end), 1) for end in image.get("WholeExtent").split()[1::2]]
    arrays = {}
    for array in image.find("Piece/CellData"):
        start = int(array.get("offset")) + 8
        size = int.from_bytes(raw[start - 8 : start], "little")
        values = np.frombuffer(raw[start : start + size], array.get("type").lower())
        each = int(array.get("NumberOfComponents"))
        arrays[array.get("Name")] = values.reshape(*shape[::-1], each).transpose(2, 1, 0, 3)
    return image, arrays


def test_vtk_files_hold_arrays_and_expressions():
    dh = grid.DataHandling((3, 4, 19), origin=(1, 2, 3), spacing=0.5)
    name = "<a & \"b\"> 'φ'"
    dh.add_array(name, (3, 3), dtype=np.float32), dh.add_array("scratch", checkpoint=False)
    dh.assign(name, values := random.random((3, 4, 19, 3, 3), np.float32))
    dh.step = 12
    grid.write_vtk(dh, "all.vti")
    image, arrays = read_vtk("all.vti")
    assert (image.get("Origin"), image.get("Spacing")) == ("1 2 3", "0.5 0.5 0.5")
    assert image.find("FieldData/DataArray").text == "12" and list(arrays) == [name]
    np.testing.assert_array_equal(arrays[name], values.reshape(3, 4, 19, 9))

    dh = grid.DataHandling((5, 2))
    quantities = {"cell": dh.cell, "left": dh.cell[0] < grid.parameter("edge")}
    grid.write_vtk(dh, "some.vti", quantities, parameters={"edge": 2})
    image, arrays = read_vtk("some.vti")
    np.testing.assert_array_equal(arrays["cell"], np.stack(np.indices((5, 2, 1)), -1))
    assert arrays["left"].sum() == 4 and image.get("WholeExtent") == "0 5 0 2 0 0"
    with pytest.raises(ValueError, match="must end in .vti"):
        grid.write_vtk(dh, "some.vtk")


@pytest.mark.slow
def test_paraview_s_reader_finds_each_cell_at_its_position():
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkFiltersCore import vtkCellCenters
    from vtkmodules.vtkIOXML import vtkXMLImageDataReader

    for shape in [(5,), (5, 4), (5, 4, 19)]:
        axes = len(shape)
        transform = np.linalg.qr(random.random((axes, axes)))[0]
        dh = grid.DataHandling(shape, origin=3, spacing=(0.5, 2, 1)[:axes], transform=transform)
        grid.write_vtk(dh, "a.vti", {"<φ&>": dh.position}, time=2.5, overwrite=True)
        reader = vtkXMLImageDataReader(file_name="a.vti")
        centres = vtkCellCenters(input_connection=reader.GetOutputPort())
        centres.Update()
        stored = vtk_to_numpy(reader.GetOutput().GetCellData().GetArray("<φ&>"))
        found = vtk_to_numpy(centres.GetOutput().GetPoints().GetData())
        np.testing.assert_allclose(found[:, :axes], stored.reshape(len(found), -1)[:, :axes])
        assert reader.GetOutput().GetFieldData().GetArray("TimeValue").GetValue(0) == 2.5


def test_a_picture_shows_the_slice_upright_with_a_colour_bar():
    dh = grid.DataHandling((8, 3, 4))
    x, _, z = dh.position
    value = grid.where((x < 4) & (z < 2), np.nan, grid.where((x > 4) & (z > 2), 1, 0))
    grid.plot(dh, value, "a.png", np.s_[:, 1], label="height")
    pixels = np.asarray(Image.open("a.png").convert("RGB"), int)
    dark, bright = (pixels @ [-1, -1, 1] > 0), (pixels @ [1, 1, -2] > 250)
    assert (pixels[650, 400] == 255).all() and dark[300, 400] and dark[650, 1100]
    assert bright[300, 1100]
    bar = pixels[160:760, np.flatnonzero(dark[760])[-3]].sum(axis=1)
    assert len(set(bar)) > 100 and bar[0] > bar[-1]

    grid.plot(dh, x, "b.svg", np.s_[:, 0, 0], title="<b>")
    assert ElementTree.parse("b.svg").getroot().tag.endswith("svg")
    with pytest.raises(ValueError, match="this one has 3"):
        grid.plot(dh, x, "c.png")
    assert not Path("c.png").exists()


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGBA", "I;16"])
@pytest.mark.parametrize("scale", [1, 7])
def test_a_png_gives_a_mask(mode, scale):
    mask = random.random((6, 4)) < 0.5
    pixels = np.kron(mask.T[::-1], np.ones((scale, scale), np.uint8))
    if mode == "RGBA":
        Image.fromarray(pixels[..., None] * np.uint8([0, 0, 0, 255])).save("a.png")
    elif mode == "I;16":
        Image.fromarray((1 - pixels) * np.uint16(60000)).save("a.png")
    else:
        Image.fromarray(255 - 255 * pixels).convert(mode).save("a.png")
    np.testing.assert_array_equal(grid.read_mask(grid.DataHandling((6, 4)), "a.png"), mask)
    larger = grid.read_mask(grid.DataHandling((12, 12)), "a.png")
    if scale == 1:
        np.testing.assert_array_equal(larger, np.kron(mask, np.ones((2, 3))))
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:45])
    Image.fromarray(pixels).save("a.tif")
    for name, cause in [("cut.png", "cut short"), ("a.tif", "not a PNG")]:
        with pytest.raises(ringlet.FileError, match=re.escape(name) + ".*" + cause):
            grid.read_mask(grid.DataHandling((6, 4)), name)
