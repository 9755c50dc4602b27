"""The integrator, where older pyFAI scripts look for it."""

from ringlet.integrator.azimuthal import AzimuthalIntegrator

__all__ = ["AzimuthalIntegrator"]
