"""The ways to install from source. test_wheel.py has the wheel."""

import sys
import tarfile
from pathlib import Path

import pytest
from environments import Environment
from installing import ROOT, VERSION, refusal, run

pytestmark = pytest.mark.slow


@pytest.fixture
def fresh(tmp_path: Path) -> Environment:
    return Environment(tmp_path / "venv")


def test_from_the_checkout(fresh: Environment) -> None:
    fresh.install(ROOT)
    fresh.check_main_job()
    program = "import ringlet; print(ringlet.cluster.world().count)"
    assert fresh.python(program) == "1"
    assert "without MPI" in refusal(str(fresh.interpreter), "-c", program, OMPI_COMM_WORLD_SIZE="2")


def test_from_the_last_commit(fresh: Environment) -> None:
    fresh.install(f"git+{ROOT.as_uri()}")
    fresh.check_main_job()


def test_from_a_source_archive(fresh: Environment, tmp_path: Path) -> None:
    tools = Environment(tmp_path / "tools")
    tools.install("build")
    run(tools.interpreter, "-m", "build", "--sdist", "--outdir", tmp_path, ROOT)
    archive = tmp_path / f"ringlet-{VERSION}.tar.gz"
    with tarfile.open(archive) as contents:
        assert not [name for name in contents.getnames() if name.split("/")[1] == "build"]
    fresh.install(archive)
    fresh.check_main_job()


def test_editable(fresh: Environment) -> None:
    fresh.install("--editable", ROOT)
    assert Path(fresh.python("import ringlet; print(ringlet.__file__)")).is_relative_to(ROOT)
    fresh.check_main_job()


def test_without_bundling(fresh: Environment) -> None:
    fresh.install("--config-settings", "bundle=false", ROOT)
    assert not (fresh.packages / "ringlet.libs").exists()
    fresh.check_main_job()


def test_with_the_machine_s_mpi(fresh: Environment) -> None:
    fresh.install("--config-settings", "cmake.define.RINGLET_BUILD_CLUSTER=ON", ROOT)
    bundled = [path.name for path in (fresh.packages / "ringlet.libs").glob("lib*")]
    assert bundled and not [name for name in bundled if name.startswith(("libmpi", "libopen-"))]
    program = "import ringlet; print(ringlet.cluster.world().count)"
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    assert run(*mpirun, fresh.interpreter, "-c", program).split() == ["2", "2"]


def test_missing_libraries_are_named(tmp_path: Path) -> None:
    words = ["wheel", "--no-deps", "--config-settings", f"build-dir={tmp_path}/out", str(ROOT)]
    text = refusal(sys.executable, "-m", "pip", *words, PKG_CONFIG_LIBDIR=str(tmp_path))
    assert "install libhwy-dev liblz4-dev libzstd-dev liblzf-dev libblosc-dev libcairo2-dev" in text
