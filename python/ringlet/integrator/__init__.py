"""Integrators, where pyFAI keeps them."""

from ringlet.integrator.azimuthal import AzimuthalIntegrator
from ringlet.integrator.fiber import FiberIntegrator

__all__ = ["AzimuthalIntegrator", "FiberIntegrator"]
