"""pyFAI's names for methods. Only the splitting and the device matter to Ringlet."""

import re
from numbers import Integral
from typing import Any, NamedTuple

from ringlet._errors import ArgumentError, UnsupportedError

_SPLITS = {"no": "no", "bbox": "bbox", "full": "full", "pseudo": "full", "exact": "exact"}
_ALGORITHMS = ("histogram", "csr", "csc", "lut")
_IMPLEMENTATIONS = ("python", "cython", "opencl")
_TYPES = ("cpu", "gpu", "accelerator")

# What each word of a method string sets.
_WORDS = {
    "no": ("split", "no"),
    "nosplit": ("split", "no"),
    "bbox": ("split", "bbox"),
    "splitbbox": ("split", "bbox"),
    "full": ("split", "full"),
    "exact": ("split", "exact"),
    "splitpixel": ("split", "full"),
    "splitpixelfull": ("split", "full"),
    "numpy": ("impl", "python"),
    "ocl": ("impl", "opencl"),
    **{word: ("algo", word) for word in _ALGORITHMS},
    **{word: ("impl", word) for word in _IMPLEMENTATIONS},
    **{word: ("target", word) for word in _TYPES},
}


class Method(NamedTuple):
    """How a pattern was asked for, in pyFAI's terms. It can be passed as `method`."""

    split: str
    algo: str
    impl: str
    target: str | tuple[int, int] | None = None


Method.__module__ = "ringlet.containers"  # where pickles look for it


def parse_method(method: Any) -> Method:
    if method is None:
        return Method("full", "histogram", "cython")
    if isinstance(method, str):
        return _parse_string(method)
    is_weighted = getattr(method, "weighted_average", True)
    method = getattr(method, "method", method)  # one of pyFAI's own objects
    if hasattr(method, "impl"):
        method = (method.split, method.algo, method.impl, method.target)
    if isinstance(method, tuple | list) and len(method) == 5:
        if method[0] in (1, 2):
            method = method[1:]  # after the number of dimensions
        else:
            *method, is_weighted = method
    if not is_weighted:
        raise UnsupportedError(
            "an unweighted method is not supported; take the weighted one, or divide the frames by "
            "their corrections first"
        )
    if not isinstance(method, tuple | list) or len(method) not in (3, 4):
        raise ArgumentError(
            f"method must be a string or (split, algorithm, implementation), not {method!r:.80}"
        )
    impl = _choose("implementation", method[2], _IMPLEMENTATIONS)
    return Method(
        _SPLITS[_choose("splitting", method[0], tuple(_SPLITS))],
        _choose("algorithm", method[1], _ALGORITHMS),
        impl,
        _parse_target(method[3] if len(method) == 4 else None, impl),
    )


def choose_device(method: Method, device: str | None) -> str:
    """The library's word for the device that the two arguments ask for."""
    if device is not None and not isinstance(device, str):
        raise TypeError(f"device must be 'auto', 'cpu', 'gpu' or 'opencl:N', not {device!r:.80}")
    if method.impl != "opencl":
        return "auto" if device is None else device
    if device is not None:
        if method.target is not None or device in ("cpu", "auto"):
            raise ArgumentError(f"the method and device={device!r} both choose a device; drop one")
        return device
    if isinstance(method.target, tuple):
        return "opencl:{},{}".format(*method.target)
    return "opencl" if method.target is None else f"opencl:{method.target}"


def _choose(what: str, word: Any, known: tuple[str, ...]) -> str:
    if word is None or word == "*":
        return known[0]
    if str(word).lower() not in known:
        raise ArgumentError(f"unknown {what} {word!r:.80}; choose from {', '.join(known)}")
    return str(word).lower()


def _parse_target(target: Any, impl: str) -> str | tuple[int, int] | None:
    if target is None:
        return None
    if impl != "opencl":
        raise ArgumentError(f"the target {target!r:.80} needs the implementation 'opencl'")
    if isinstance(target, str):
        return _choose("target", target, _TYPES)
    match target:
        case (Integral() as platform, Integral() as device) if min(target) >= 0:
            return int(platform), int(device)
    raise ArgumentError(f"a target must be (platform, device) or a type, not {target!r:.80}")


def _parse_string(method: str) -> Method:
    parts: dict[str, Any] = {}
    for word in re.split(r"[_ ]", method.lower()):
        if numbers := re.fullmatch(r"(\d+),(\d+)", word):
            parts["target"] = (int(numbers[1]), int(numbers[2]))
        elif word not in _WORDS or parts.setdefault(*_WORDS[word]) != _WORDS[word][1]:
            raise ArgumentError(
                f"unknown method {method!r:.80}; use one such as 'csr', 'full_csr', 'nosplit_csr', "
                "'csr_ocl' or ('bbox', 'csr', 'cython')"
            )
    algo = parts.get("algo", "histogram")
    impl = parts.get("impl", "cython")
    split = parts.get("split", "bbox" if algo in ("csr", "lut") else "no")
    return Method(split, algo, impl, _parse_target(parts.get("target"), impl))
