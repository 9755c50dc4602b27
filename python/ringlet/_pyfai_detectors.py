"""pyFAI's detector objects as Ringlet's."""

import math
from typing import Any

import numpy as np

from ringlet._detector import UNNAMED
from ringlet._errors import ArgumentError, UnsupportedError
from ringlet.detectors import Detector, detector_factory


def _uneven_model_of(other: Any) -> Detector | None:
    """None if its pixels have been moved, or its name and settings do not tell where they are."""
    if not vars(other).get("uniform_pixel", True):
        return None
    try:
        return detector_factory(type(other).__name__, other.get_config())
    except ArgumentError:
        return None


def _with_corners_of(other: Any) -> Detector:
    if other.CORNERS != 4:
        raise UnsupportedError(f"the pixels of {other.name} do not have four corners")
    corners = other.get_pixel_corners(correct_binning=True)
    detector = Detector(other.pixel1, other.pixel2)
    detector.set_pixel_corners(corners)
    # Some of pyFAI's corners follow the orientation and some do not, but its centres always do.
    rows, columns = np.indices(corners.shape[:2], np.float64)
    centres = np.stack(other.calc_cartesian_positions(rows, columns)[:2], -1)
    for orientation in (3, other.orientation):
        detector.orientation = orientation
        middles = detector.get_pixel_corners()[..., 1:].mean(2)
        if not (abs(middles - centres) > math.hypot(other.pixel1, other.pixel2) / 10).any():
            return detector
    raise UnsupportedError(f"the centres of {other.name}'s pixels are not those of their corners")


def from_pyfai(other: Any) -> Detector:
    is_model = type(other).__module__.startswith("pyFAI.") and type(other).__name__ != UNNAMED
    name = type(other).__name__ if is_model else UNNAMED
    is_even = other.uniform_pixel and other.IS_FLAT
    if not is_model and any(
        "calc_cartesian_positions" in vars(kind) for kind in type(other).__mro__[:-2]
    ):
        raise UnsupportedError(f"{other.name} places its own pixels, which is not supported")
    if other.splinefile is not None and other.IS_CONTIGUOUS:
        config = {"splineFile": other.splinefile, "binning": other.binning}
        detector = detector_factory(name, config | {"orientation": other.orientation})
        detector._change(pixel1=other.pixel1, pixel2=other.pixel2)
    elif is_even:
        config = {"pixel1": other.pixel1, "pixel2": other.pixel2, "max_shape": other.shape}
        detector = detector_factory(name, other.get_config() if is_model else config)
        detector.orientation = other.orientation
    elif is_model and (named := _uneven_model_of(other)) is not None:
        detector = named
    else:
        detector, is_model = _with_corners_of(other), False
    detector.sensor = getattr(other, "sensor", None)
    detector.mask = other.mask
    detector.darkcurrent, detector.flatfield = other.darkcurrent, other.flatfield
    # Only a model's own markers apply without being named.
    if not is_model or (other.dummy, other.delta_dummy) != (other.DUMMY, other.DELTA_DUMMY):
        detector.dummy = other.dummy
        detector.delta_dummy = None if other.dummy is None else other.delta_dummy
    return detector
