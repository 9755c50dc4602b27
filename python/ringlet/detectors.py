"""Detectors. Each model is a class here under pyFAI's name, such as `Pilatus1M`."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from ringlet import _native
from ringlet._detector import FROM_FILE, UNNAMED, Detector, file_name, name_of, settings_in
from ringlet._errors import ArgumentError
from ringlet._sensor import SensorConfig
from ringlet._values import PathName, is_path

__all__ = ["Detector", "NexusDetector", "SensorConfig", "detector_factory"]
__all__.extend(_native.detector_names())


class NexusDetector(Detector):
    """The detector in one of pyFAI's NeXus detector files, with its corners, mask and sensor.

    Args:
        orientation, sensor: In place of the file's.
    """

    def __init__(
        self, filename: PathName | None = None, orientation: int = 0, sensor: object = None
    ) -> None:
        super().__init__(orientation=orientation, sensor=sensor)
        if filename is not None:
            self._configure(self._config | {"filename": file_name(filename)}, None)

    @property
    def filename(self) -> str | None:
        """The file that it was read from."""
        return self.get_config().get("filename") if self.name == FROM_FILE else None


def detector_factory(name: Any, config: Mapping[str, Any] | str | None = None) -> Detector:
    """A model by its name or alias, a NeXus detector file, or Ringlet's equal of a pyFAI detector.

    Raises:
        ArgumentError: The model is unknown, or only a detector file can describe it.
        FileError: A detector file or spline is absent or damaged.
    """
    if isinstance(name, Detector):
        detector = name
    elif isinstance(name, str) and not _native.names_a_file(name):
        detector = _model_class(_canonical_name(name))()
    elif isinstance(name, str) and name.lower() == FROM_FILE.lower():
        detector = NexusDetector()
    elif is_path(name):
        if config is None:
            return NexusDetector(name)
        return NexusDetector().set_config(settings_in(config) | {"filename": file_name(name)})
    elif hasattr(name, "uniform_pixel") and not isinstance(name, type):
        from ringlet._pyfai_detectors import from_pyfai  # It builds on this module.

        detector = from_pyfai(name)
    else:
        raise TypeError(f"a detector must be a model's name or a Detector, not {name!r:.80}")
    return detector if config is None else detector.set_config(config)


def _from_native(made: _native.Detector) -> Detector:
    detector = detector_factory(name_of(made))
    detector._orientation_assumed = made.orientation_assumed
    detector._configure(json.loads(made.config), made.layout)
    return detector


def _canonical_name(name: str) -> str:
    return _native.model_name(name) or UNNAMED


def _frelon_init(self: Detector, *arguments: Any, **keywords: Any) -> None:
    # pyFAI's takes its spline first.
    if arguments and is_path(arguments[0]):
        keywords |= zip(("splinefile", "orientation"), arguments, strict=False)
        arguments = ()
    Detector.__init__(self, *arguments, **keywords)


@functools.cache
def _model_class(name: str) -> type[Detector]:
    if name == UNNAMED:
        return Detector
    members: dict[str, Any] = {
        "_model": name,
        "__module__": __name__,
        "__doc__": f"The detector model {name}.",
    }
    if name == "FReLoN":
        members["__init__"] = _frelon_init
    model: type[Detector] = type(name, (Detector,), members)
    model.MAX_SHAPE = model._model_shape = model().max_shape
    return model


def __getattr__(name: str) -> type[Detector]:
    try:
        if not name.startswith("_") and _native.model_name(name):
            return _model_class(_canonical_name(name))
    except ArgumentError as error:
        raise AttributeError(str(error)) from None
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
