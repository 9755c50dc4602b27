"""The plans that all integrators of a process share."""

from typing import NamedTuple

from ringlet import _native
from ringlet._values import whole_number


class CacheInfo(NamedTuple):
    """What the plan cache holds. Sizes are bytes of host memory."""

    entries: int
    size: int
    limit: int
    plans_built: int


def cache_info() -> CacheInfo:
    """How full the plan cache is, and how many plans it has had to build."""
    return CacheInfo(*_native.cache_usage())


def set_cache_limit(size: int) -> None:
    """Bounds the plan cache, in bytes; the default is 512 MiB.

    The two settings used last stay whatever their size, unless the limit is 0.
    """
    _native.set_cache_limit(whole_number("size", size, lowest=0))
