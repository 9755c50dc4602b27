"""Particle simulations in a window or in pictures.

viewer = ringlet.view.Viewer()
ringlet.scenes.play(viewer, ringlet.particles.sph(device=viewer.device))
"""

import ringlet.view  # noqa: F401, for its error in a build without drawing
from ringlet.scenes._play import play

__all__ = ["play"]
