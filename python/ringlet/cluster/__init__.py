"""The processes that mpirun or srun has started.

dh = ringlet.grid.DataHandling((512, 512, 512), ranks=ringlet.cluster.world())
"""

from ringlet.cluster._ranks import Ranks, world

__all__ = ["Ranks", "world"]
