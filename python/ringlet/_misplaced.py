"""Attributes that look like settings of an integrator, but that nothing would read."""

_OF_A_CALL = (
    "unit", "npt", "method", "error_model", "variance", "radial_range", "azimuth_range",
    "polarization_factor", "normalization_factor", "correctSolidAngle", "dark", "flat",
    "absorption", "dummy", "delta_dummy", "angle_unit", "device", "precision",
)  # fmt: skip

_OF_AN_INTEGRATOR = {
    **dict.fromkeys(_OF_A_CALL, "pass it to each call"),
    **dict.fromkeys(
        ("incident_angle", "tilt_angle", "sample_orientation"), "set it on a FiberIntegrator"
    ),
    **dict.fromkeys(("orientation", "binning", "shape", "max_shape"), "set the detector's"),
    **dict.fromkeys(("darkfiles", "flatfiles"), "set darkcurrent or flatfield to an image"),
    "distance": "set dist",
    "chi_disc": "call setChiDiscAtZero or setChiDiscAtPi",
    "correct_SA_spline": "pyFAI's switch is not supported",
}

_OF_SEVERAL = {
    **{name: "pass it to each call" for name in _OF_A_CALL if not name.endswith("_range")},
    **dict.fromkeys(("mask", "darkcurrent", "flatfield", "energy"), "set it on each of `ais`"),
}


def refuse_misplaced(instance: object, name: str, *, has_several: bool = False) -> None:
    """Raises AttributeError for such a name. A caller's own subclass may read any."""
    kind = type(instance)
    advice = (_OF_SEVERAL if has_several else _OF_AN_INTEGRATOR).get(name)
    if advice and not hasattr(kind, name) and kind.__module__.startswith("ringlet."):
        raise AttributeError(f"{kind.__name__} would ignore the attribute {name}; {advice}")
