"""The packages that CPack makes, unpacked into a folder."""

import shutil
from pathlib import Path

import pytest
from installing import BUILD, VERSION, run, run_the_manuals_project

pytestmark = pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="needs Debian's tools")


@pytest.fixture(scope="module")
def packages(tmp_path_factory: pytest.TempPathFactory) -> dict[str, Path]:
    folder = tmp_path_factory.mktemp("cpack")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    found = {field(file, "Package"): file for file in folder.glob("*.deb")}
    assert found.keys() == {"ringlet", "libringlet-dev"}
    return found


def field(package: Path, name: str) -> str:
    return run("dpkg-deb", "--field", package, name).strip()


def dependencies(package: Path) -> set[str]:
    """The names in a package's Depends, which this machine must satisfy."""
    depends = field(package, "Depends")
    Path("control").write_text("Source: check\n\nPackage: check\nArchitecture: any\n")
    run("dpkg-checkbuilddeps", "-I", "-d", depends, "control")
    return {entry.split()[0] for entry in depends.split(",")}


def test_the_program(packages: dict[str, Path]) -> None:
    package = packages["ringlet"]
    assert field(package, "Version") == VERSION
    names = dependencies(package)
    for library in ("libhdf5", "libtbb", "libcairo", "libtiff", "ocl-icd-libopencl"):
        assert any(name.startswith(library) for name in names), library
    assert not any(name.endswith("-dev") for name in names)
    assert not names & {"libgl1", "libegl1", "libglx0"}
    assert "libglfw3, libgl1, libegl1" in field(package, "Recommends")

    run("dpkg-deb", "--extract", package, "root")
    assert sorted(path.name for path in Path("root/usr").iterdir()) == ["bin", "share"]
    run("root/usr/bin/ringlet", "simulate", "--detector", "Pilatus100k", "-o", "s_master.h5")
    run("root/usr/bin/ringlet", "integrate", "s_master.h5", "--poni", "s.poni", "-o", "s.xy")


def test_the_library(packages: dict[str, Path]) -> None:
    package = packages["libringlet-dev"]
    names = dependencies(package)
    assert {
        "libhdf5-dev",
        "libtbb-dev",
        "libfmt-dev",
        "libepoxy-dev",
        "ocl-icd-opencl-dev",
    } <= names
    assert not names & {"libcli11-dev", "nlohmann-json3-dev", "libglm-dev"}

    run("dpkg-deb", "--extract", package, "root")
    assert run_the_manuals_project(Path("root/usr").resolve()) == pytest.approx([25] * 5)
