"""`ringlet integrate` under mpirun, against the same command alone."""

import os
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from long_scan import FRAMES, data_of, integrate, run, stored_rows, unreadable_frame, wait_for
from support import command_line, devices, flat_frames, write_master, write_poni


def mpirun(*commands: tuple[int, list[str]]) -> list[str]:
    """Each command has so many ranks. They talk through shared memory alone."""
    line = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    line += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    for count, command in commands:
        line += ["-n", str(count), *command, ":"]
    return line[:-1]


def our_lines(text: str) -> list[str]:
    """The launcher adds lines of its own."""
    return [line for line in text.splitlines() if line.startswith("ringlet: ")]


def everything_in(path: str) -> dict[str, object]:
    """But for the times."""
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset) and not name.endswith(("date", "_time")):
            values = np.asarray(item[()])
            found[name] = values.tolist() if values.dtype == object else values.tobytes()

    with h5py.File(path) as file:
        file.visititems(note)
    return found


def write_noise(frames: int = 700) -> None:
    """Six batches, the last one short, with overloads and a monitor."""
    random = np.random.default_rng(3)
    pixels = random.poisson(20, (frames, 16, 16)).astype(np.uint16)
    pixels[random.random(pixels.shape) < 0.01] = 65535
    write_master("s", pixels, per_file=100, detector={"flux": random.uniform(1, 2, frames)})
    write_poni(side=16)
    write_poni("far.poni", side=16, Distance=0.12)
    np.savetxt("poses.csv", np.linspace(0.1, 0.2, frames), header="distance", comments="")


WORKS = {
    "monitors": "s_master.h5 --poni g.poni --monitor /entry/instrument/detector/flux --sum 7",
    "cakes": "s_master.h5 --poni g.poni --azimuth-bins 6 --output-1d 1d.nxs",
    "merged": "s_master.h5 s_master.h5 --poni g.poni --poni far.poni",
    "missing": "s_master.h5 --poni g.poni --skip-missing --average sigma-clip --split none",
    "poses": "s_master.h5 --poni g.poni --poses poses.csv",
    "few": "s_master.h5 --poni g.poni --frames 5:8 --covariance",
    "whole batches": "s_master.h5 --poni g.poni --frames :256",
}


@pytest.mark.parametrize(
    ("work", "ranks", "device"),
    [(work, 2 + k % 3, "cpu") for k, work in enumerate(WORKS)] + [("cakes", 2, "last")],
)
def test_ranks_write_the_file_of_one_process(work: str, ranks: int, device: str) -> None:
    write_noise()
    if work == "missing":
        Path("s_data_000003.h5").unlink()
    device = devices()[-1] if device == "last" else device
    options = f"--bins 20 --errors poisson --save-sums --device {device} -o out.nxs"
    command = command_line("integrate", WORKS[work], options)
    alone = run(command).stderr
    outputs = sorted(str(path) for path in Path().glob("*.nxs"))
    expected = [everything_in(name) for name in outputs]
    for name in outputs:
        os.remove(name)

    shared = run(mpirun((ranks, command))).stderr
    assert [everything_in(name) for name in outputs] == expected
    assert len(our_lines(shared)) == len(alone.splitlines()) and f"; {ranks} ranks" in shared


def test_text_is_printed_once() -> None:
    write_noise(300)
    command = command_line("integrate s_master.h5 --poni g.poni --bins 5")
    assert run(mpirun((2, command))).stdout == run(command).stdout


def test_a_failure_of_all_ranks_is_told_once() -> None:
    write_noise(3)
    command = command_line("integrate s_master.h5 --poni g.poni --bins 0 -o out.nxs")
    assert our_lines(run(mpirun((3, command)), 2).stderr) == run(command, 2).stderr.splitlines()


@pytest.mark.parametrize(
    ("other", "status", "cause"),
    [("--poni absent.poni", 1, "absent.poni"), ("--poni far.poni", 2, "--no-mpi")],
)
def test_a_rank_that_cannot_join_is_named(other: str, status: int, cause: str) -> None:
    write_noise(3)
    first, second = (
        command_line("integrate s_master.h5 -o out.nxs", words)
        for words in ("--poni g.poni", other)
    )
    (line,) = our_lines(run(mpirun((1, first), (1, second)), status).stderr)
    assert "rank 1 on " in line and cause in line
    assert not list(Path().glob("out.nxs*"))


def test_jobs_of_their_own_stay_apart() -> None:
    write_poni()
    commands = []
    for level in (3, 4):
        np.save(str(level), flat_frames(level))
        words = f"integrate {level}.npy --poni g.poni --bins 1 --no-solid-angle -o {level}.xy"
        commands.append((1, command_line(words, "--no-mpi")))
    run(mpirun(*commands))
    assert [np.loadtxt(f"{level}.xy")[1] for level in (3, 4)] == pytest.approx([3, 4])


def test_a_damaged_frame_on_another_rank_keeps_the_rows_before_it(scan, unbroken, output) -> None:
    with unreadable_frame(scan / "scan_data_000002.h5"):
        (line,) = our_lines(run(mpirun((3, integrate(scan, output))), 1).stderr)
    assert "rank 1 on " in line and "scan_data_000002.h5" in line
    assert stored_rows(Path(f"{output}.partial")) == 896  # Seven batches of 128.
    run(integrate(scan, output, "--resume"))
    assert data_of(output) == unbroken[0]


def process_of_rank(launcher: int, rank: int) -> int:
    children = Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()
    marker = f"\0OMPI_COMM_WORLD_RANK={rank}\0".encode()
    (child,) = (pid for pid in children if marker in Path(f"/proc/{pid}/environ").read_bytes())
    return int(child)


@pytest.mark.parametrize(("victim", "later_ranks"), [(0, 3), (1, 4)])
def test_a_dead_rank_ends_the_job_and_others_finish_it(
    scan, unbroken, output, victim: int, later_ranks: int
) -> None:
    partial = Path(f"{output}.partial")
    command = mpirun((2, integrate(scan, output)))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as launcher:
        wait_for(launcher, lambda: partial.exists() and partial.stat().st_size > 0)
        os.kill(process_of_rank(launcher.pid, victim), signal.SIGKILL)
        said = launcher.communicate(timeout=60)[1]
    assert launcher.returncode != 0 and f"rank {victim}" in said
    assert not output.exists() and stored_rows(partial) < FRAMES
    run(mpirun((later_ranks, integrate(scan, output, "--resume"))))
    assert data_of(output) == unbroken[0]
    assert os.listdir(output.parent) == [output.name]
