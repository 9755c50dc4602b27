"""Azimuthal integration of X-ray detector frames, with pyFAI's interface."""

from ringlet._native import version as __version__

__all__ = ["__version__"]
