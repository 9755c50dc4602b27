"""From a model's arguments to its simulation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ringlet._errors import ArgumentError
from ringlet._values import PathName, encode_path, instance, is_path
from ringlet.algo._array import DeviceArray
from ringlet.algo._creation import array
from ringlet.algo._device import Device, DeviceLike, chosen
from ringlet.algo._types import count_of, on_host
from ringlet.particles import _native
from ringlet.particles._arguments import Box, axes_of, corners, doubles, parameter
from ringlet.particles._simulation import Simulation

Input: TypeAlias = PathName | Mapping[str, ArrayLike] | None


class Setup(TypedDict, total=False):
    """The keywords that every model takes. Each has a default that suits the model's particles."""

    scene: str | None
    count: int | None
    capacity: int | None
    dimensions: int | None
    seed: int | None
    dt: float | None
    dtype: DTypeLike | None
    box: Box | None
    periodic: bool | str | None
    device: DeviceLike


@dataclass(frozen=True)
class SampledField:
    """Vectors at the centres of a grid of `shape` cells that fills the box, on the device.

    `values` is in the order [x][y][z][component]. What is written to it takes effect at once.
    """

    __module__ = "ringlet.particles"
    values: DeviceArray
    shape: Sequence[int]


FieldLike: TypeAlias = SampledField | PathName | ArrayLike


def field_of(
    name: str, given: FieldLike, device: Device, dtype: DTypeLike
) -> tuple[Any, list[int]]:
    if not isinstance(given, SampledField):
        values = on_host(name, given)  # type: ignore[arg-type]
        if values.ndim not in (3, 4):
            raise ArgumentError(
                f"{name} must be [x][y][z][component] or [x][y][component], not {values.shape}"
            )
        given = SampledField(array(values.ravel(), dtype, device=device), values.shape[:-1])
    on_device = instance(f"the values of {name}", given.values, DeviceArray)
    return parameter(name, on_device, device), [count_of("shape", cells) for cells in given.shape]


Images: TypeAlias = PathName | Sequence[PathName] | ArrayLike


def images_of(name: str, given: Images) -> tuple[list[bytes], NDArray[Any] | None]:
    """Files, or else frames in which a pixel's colours are columns."""
    paths = [given] if is_path(given) else given
    if isinstance(paths, Sequence) and paths and all(is_path(path) for path in paths):
        return [encode_path(path) for path in paths], None
    frames = on_host(name, given)  # type: ignore[arg-type]
    if name == "colours":
        if frames.ndim not in (3, 4) or frames.shape[-1] != 3:
            raise ArgumentError(f"colours must be [image][row][column][3], not {frames.shape}")
        frames = frames.reshape(*frames.shape[:-2], -1)
    elif frames.ndim > 2 and frames.shape[-1] == 1:
        frames = frames[..., 0]
    if frames.ndim not in (2, 3) or frames.size == 0:
        raise ArgumentError(f"{name} must be an image or a stack of them, not {frames.shape}")
    return [], np.require(frames, frames.dtype.newbyteorder("="), ["C", "A"])


def columns_of(data: Mapping[str, ArrayLike]) -> dict[str, tuple[int, NDArray[np.float64]]]:
    columns = {}
    for name, values in data.items():
        numbers = doubles(instance("the name of an attribute", name, str), values)
        if numbers.ndim not in (1, 2):
            raise ArgumentError(
                f"{name} must be [particle] or [particle, component], not of shape {numbers.shape}"
            )
        columns[name] = 1 if numbers.ndim == 1 else numbers.shape[1], numbers
    if "position" not in columns:
        raise ArgumentError(f"the particles need a position, and have {list(columns)}")
    return columns


def setting(name: str, value: Any) -> bytes | list[float]:
    if is_path(value):
        return encode_path(value)
    if name in ("box", "source"):
        value = corners(name, value).T
    return [*map(float, on_host(name, value).ravel())]


def make(
    model: str,
    input: Input,
    setup: Setup,
    fields: Mapping[str, FieldLike | None] | None = None,
    images: Mapping[str, Images | None] | None = None,
    **options: Any,
) -> Simulation:
    if unknown := [name for name in setup if name not in Setup.__annotations__]:
        raise TypeError(f"{model}() got an unexpected keyword argument {unknown[0]!r}")
    given: dict[str, Any] = {**setup, **options}
    given = {name: value for name, value in given.items() if value is not None}
    device = chosen(given.pop("device", None))
    dtype = np.dtype(given.get("dtype", np.float32))
    if given.pop("dtype", None) is not None:
        if dtype not in (np.float32, np.float64):
            raise ArgumentError(f"dtype must be float32 or float64, not {dtype}")
        given["precision"] = "single" if dtype == np.float32 else "double"
    if "seed" in given:
        given["seed"] = str(count_of("seed", given["seed"], bits=64))
    if "periodic" in given:
        given["periodic"] = axes_of(given["periodic"])

    sampled = {}
    for name, field in (fields or {}).items():
        if is_path(field):
            given[name] = field
        elif field is not None:
            sampled[name] = field_of(name, field, device, dtype)
    if not (input is None or is_path(input) or isinstance(input, Mapping)):
        raise TypeError(f"input must be a file's name or a dict of attributes, not {input!r:.80}")
    native = _native.Simulation.make(
        device._queue,
        model,
        {name: setting(name, value) for name, value in given.items()},
        b"" if input is None or isinstance(input, Mapping) else encode_path(input),
        columns_of(input) if isinstance(input, Mapping) else {},
        sampled,
        {name: images_of(name, each) for name, each in (images or {}).items() if each is not None},
    )
    return Simulation(native, device)
