"""A progress line for terminals and notebooks."""

import sys
import time


class ProgressLine:
    """Rewrites one line on stderr. Call it with the frames done and their total."""

    def __init__(self) -> None:
        self._start: tuple[float, int] | None = None
        self._width = 0

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        started, done_at_start = self._start = self._start or (now, done)
        line = f"{done}/{total} frames"
        if done > done_at_start and now > started:
            rate = (done - done_at_start) / (now - started)
            minutes, seconds = divmod(round((total - done) / rate), 60)
            line += f"  {rate:.0f} frames/s  {minutes}:{seconds:02} left"
        print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
        self._width = len(line)

    def close(self) -> None:
        if self._width:
            print(file=sys.stderr, flush=True)
