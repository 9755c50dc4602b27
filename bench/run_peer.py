"""Runs one setting of a peer, stores its patterns and prints its figures. peers.py starts this.

The processes take the frames in turn, until there are no more or the time is up.
"""

import json
import mmap
import multiprocessing
import sys
import time
from multiprocessing.connection import wait
from pathlib import Path

import h5py
import numpy as np
from engines import ENGINES, Engine
from frame_sources import open_frames
from harness import BINS, Record
from peers import Setting

FORK = multiprocessing.get_context("fork")


class Team:
    """What the processes share."""

    def __init__(self, job: Record) -> None:
        self.job = job
        self.setting = Setting(**job["setting"])
        self.frames = open_frames(Path(job["frames"]))
        memory = mmap.mmap(-1, 2 * self.frames.count * BINS * 4)
        self.patterns = np.frombuffer(memory, np.float32).reshape(2, -1, BINS)
        self.taken = FORK.Value("q", 0)
        self.barrier = FORK.Barrier(self.setting.processes)

    def make_engine(self) -> Engine:
        return ENGINES[self.setting.engine](self.setting, self.frames, self.job)

    def take(self, deadline: float) -> int | None:
        with self.taken.get_lock():
            index: int = self.taken.value
            if index >= self.frames.count and not self.frames.repeats:
                return None
            if index >= self.setting.processes and time.perf_counter() > deadline:
                return None
            self.taken.value = index + 1
        return index % self.frames.count

    def work(self, engine: Engine | None, leads: bool) -> None:
        engine = engine or self.make_engine()
        start = time.perf_counter()
        has_sigma = engine(0)[1] is not None
        warming = time.perf_counter() - start
        self.barrier.wait()
        start = time.perf_counter()
        while (index := self.take(start + self.job["seconds"])) is not None:
            intensity, sigma = engine(index)
            self.patterns[0, index] = intensity
            if sigma is not None:
                self.patterns[1, index] = sigma
        self.barrier.wait()
        if leads:
            self.finish(engine, has_sigma, time.perf_counter() - start, warming)

    def finish(self, engine: Engine, has_sigma: bool, seconds: float, warming: float) -> None:
        done = self.taken.value
        rows = min(done, self.frames.count)
        with h5py.File(self.job["output"], "w") as file:
            file["entry/data/radial_axis"] = engine.q
            file["entry/data/I"] = self.patterns[0, :rows]
            if has_sigma:
                file["entry/data/I_errors"] = self.patterns[1, :rows]
            start = time.perf_counter()
            if (comparable := engine.comparable(rows)) is not None:
                file["comparable"] = comparable
            checking = time.perf_counter() - start
        figures = {
            "frames": done,
            "steady_rate": done / seconds,
            "tuning": engine.tuning,
            "uncounted_seconds": engine.uncounted_seconds + warming + checking,
        }
        print(json.dumps(figures), flush=True)


def main() -> None:
    np.seterr(divide="ignore", invalid="ignore")  # empty bins
    team = Team(json.loads(sys.argv[1]))
    setting = team.setting
    if setting.processes == 1:
        team.work(None, leads=True)
        return
    # One matrix serves all processes, but a device's context does not survive a fork.
    on_device = setting.engine == "opencl" or setting.method == "cuda"
    engine = None if on_device else team.make_engine()
    workers = [
        FORK.Process(target=team.work, args=(engine, rank == 0), daemon=True)
        for rank in range(setting.processes)
    ]
    for worker in workers:
        worker.start()
    running = {worker.sentinel: worker for worker in workers}
    while running:
        ended = wait(list(running))
        for worker in [running.pop(sentinel) for sentinel in list(running) if sentinel in ended]:
            worker.join()
            if worker.exitcode != 0:
                sys.exit(1)  # which ends the others too


if __name__ == "__main__":
    main()
