"""A name changes nothing in an output but the place where it is shown."""

import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import RINGS, edf_bytes, flat_frames, refused, run, write_poni

MARKUP = "<a b='c'>&amp;\"]]>--> {;}=#\\ *"
BREAKS = "\n1 2 3\rBANK 1\t\x1b[2J\x7f\x85\u2028"
AWKWARD = MARKUP + BREAKS + os.fsdecode(b"\xff\xc3")
SHOWN = MARKUP + r"\x0a1 2 3\x0dBANK 1\x09\x1b[2J\x7f\xc2\x85\xe2\x80\xa8\xff\xc3"


def lines_of(text: str) -> list[str]:
    lines = text.split("\n")
    assert all(line.isprintable() for line in lines)
    return lines


def both_outputs(extension: str, *flags: str) -> list[Path]:
    """From inputs with plain names, and from the same with awkward ones."""
    outputs = [Path(f"plain{extension}"), Path(f"odd{extension}")]
    for stem, output in zip(("a", AWKWARD), outputs, strict=True):
        frame, mask, poni = (Path(stem + end) for end in (".npy", ".mask.npy", ".poni"))
        np.save(frame, flat_frames(100))
        np.save(mask, flat_frames(0))
        write_poni(str(poni))
        flag = "--plot" if extension == ".svg" else "-o"
        done = run("integrate", frame, "--poni", poni, "--mask", mask, flag, output, *flags)
        assert len(lines_of(done.stderr)) == 2
    return outputs


@pytest.mark.parametrize("extension", [".xye", ".chi", ".fxye"])
def test_text_patterns(extension: str) -> None:
    outputs = both_outputs(extension, "--bins 3 --unit 2th_deg --errors poisson")
    plain, odd = (lines_of(path.read_bytes().decode()) for path in outputs)
    changed = [line for line, before in zip(odd, plain, strict=True) if line != before]
    assert changed and all(re.match(r"(# )?(input|poni|mask): <a b=", line) for line in changed)
    assert any(SHOWN in line for line in changed)


@pytest.mark.parametrize("extension", [".edf", ".tif"])
def test_images(extension: str) -> None:
    fabio = pytest.importorskip("fabio")
    outputs = both_outputs(extension, RINGS, "--azimuth-bins 2")
    with fabio.open(outputs[0]) as plain, fabio.open(outputs[1]) as odd:
        assert list(odd.header) == list(plain.header)
        assert_array_equal(odd.data, plain.data)
        assert "BANK" in str(odd.header)
    assert len(lines_of(run("info", outputs[1]).stdout)) == len(
        lines_of(run("info", outputs[0]).stdout)
    )


def test_svg() -> None:
    def tags(path: Path) -> set[str]:
        return {element.tag for element in ElementTree.parse(path).iter()}

    plain, odd = both_outputs(".svg", RINGS)
    assert tags(odd) == tags(plain)
    assert odd.read_bytes() != plain.read_bytes()


def test_nexus() -> None:
    _, odd = both_outputs(".nxs", RINGS)
    with h5py.File(odd) as file:
        given = file["entry/reduction/input"]
        assert SHOWN in given["files"].asstr()[0]
        assert len(lines_of(given["command"].asstr()[()])) == 1
        assert SHOWN in json.loads(given["options"].asstr()[()])["inputs"]["files"][0]


def test_the_terminal() -> None:
    name = Path(AWKWARD + ".edf")
    assert SHOWN in refused(1, "info", name)
    name.write_bytes(edf_bytes(flat_frames(1), **{"Ti\x1btle": "a\x9b2Jb\x07"}))
    assert lines_of(run("info", name).stdout)[0] == SHOWN + ".edf"


def vtk_arrays(path: str) -> list[str]:
    head, _ = Path(path).read_bytes().split(b"<AppendedData")
    tree = ElementTree.fromstring(head + b"</VTKFile>")
    return [array.attrib["Name"] for array in tree.iterfind(".//PointData/DataArray")]


def test_the_columns_of_particles() -> None:
    """The model's kernels are generated for a set that has these attributes."""
    names = [MARKUP + "/ }", "end_header\nply", "float"]
    columns = {"x": [0, 1], "y": [0, 0], "z": [0, 0]} | {name: [5, 7] for name in names}
    np.savez("in.npz", **columns)
    shown = {MARKUP + "_ }", r"end_header\x0aply", "float"}
    for output in ("out.vtp", "out.h5", "out.ply"):
        run("particles nbody --input in.npz --steps 1 --dt 0.01 -o", output)

    assert shown <= set(vtk_arrays("out.vtp"))
    with h5py.File("out.h5") as file:
        for name in shown:
            assert file["particles/all"][name]["value"][-1].tolist() == [5, 7]
    head, values = Path("out_0001.ply").read_bytes().split(b"\nend_header\n")
    properties = [line.split(" ") for line in lines_of(head.decode("ascii"))[3:]]
    assert all(len(words) == 3 and words[0] == "property" for words in properties)
    types = {"float": "f4", "double": "f8", "int": "i4", "uint": "u4"}
    points = np.frombuffer(values, [(name, types[kind]) for _, kind, name in properties])
    assert points[r"end_header\x0aply"].tolist() == [5, 7]


def test_a_vtk_series_names_its_files_or_is_refused() -> None:
    start = "particles nbody --scene figure-eight --steps 1 -o"
    assert "printable UTF-8" in refused(2, start, Path(AWKWARD + ".pvd"))
    os.mkdir(AWKWARD)
    series = Path(AWKWARD, MARKUP + ".pvd")
    run(start, series)
    listed = {entry.attrib["file"] for entry in ElementTree.parse(series).iter("DataSet")}
    assert listed == {f"{MARKUP}_0000.vtp", f"{MARKUP}_0001.vtp"}
    assert all((series.parent / name).exists() for name in listed)
