"""Integrators, where pyFAI keeps them."""

from ringlet.integrator.azimuthal import AzimuthalIntegrator

__all__ = ["AzimuthalIntegrator"]
