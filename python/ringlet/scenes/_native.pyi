from typing import TypeAlias

from ringlet.particles._native import Simulation, _Run
from ringlet.view._native import Viewer

_Pair: TypeAlias = tuple[float, float] | None
_Look: TypeAlias = tuple[str, float | None, str, _Pair, int | None, int | None, _Pair]

class Player:
    @staticmethod
    def start(
        viewer: Viewer,
        simulation: Simulation,
        run: _Run,
        png: bytes,
        png_every: int | None,
        look: _Look,
        keep_camera: bool,
    ) -> Player: ...
    def sharing(self) -> str: ...
    def is_finished(self) -> bool: ...
    def advance(self) -> None: ...
    def close(self) -> None: ...
    def drop(self) -> None: ...
