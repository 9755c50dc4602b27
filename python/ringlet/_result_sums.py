"""The raw sums of a result, and how those of two results combine."""

import dataclasses
from typing import Any, Self

import numpy as np

from ringlet._arrays import Doubles


def _quotient(above: Any, below: Any, empty: float = 0.0) -> Doubles:
    out = np.full(np.broadcast_shapes(np.shape(above), np.shape(below)), empty, float)
    result: Doubles = np.divide(above, below, out=out, where=np.not_equal(below, 0))
    return result


def _padded_sum(one: Doubles | None, other: Doubles | None) -> Doubles | None:
    """Of two covariances, which may reach over different numbers of bins."""
    if one is None or other is None:
        return None
    lags = max(one.shape[-2], other.shape[-2])
    first, second = (
        np.pad(each, [(0, 0)] * (each.ndim - 2) + [(0, lags - each.shape[-2]), (0, 0)])
        for each in (one, other)
    )
    total: Doubles = first + second
    return total


@dataclasses.dataclass(frozen=True)
class Sums:
    """As a result names them. Without errors, the variance is 0."""

    signal: Doubles
    variance: Doubles
    normalization: Doubles
    normalization2: Doubles
    count: Doubles
    covariance: Doubles | None  # of the intensities

    def intensity(self, empty: float = 0.0) -> Doubles:
        return _quotient(self.signal, self.normalization, empty)

    def errors(self, empty: float, has_floor: bool) -> tuple[Doubles, Doubles]:
        """Sigma and the standard deviation; `has_floor` is for one count in a bin."""
        root = np.sqrt(self.variance)
        if has_floor:
            one = _quotient(self.normalization2 * self.count, self.normalization**2)
            root = np.maximum(root, np.minimum(one, 1))
        return (
            _quotient(root, np.abs(self.normalization), empty),
            _quotient(root, np.sqrt(self.normalization2), empty),
        )

    def plus(self, other: Self, sign: int) -> "Sums":
        """For the sum or difference of two intensities, on this one's normalization."""
        scale = _quotient(self.normalization, other.normalization)
        both = scale != 0
        return Sums(
            self.signal * both + sign * scale * other.signal,
            self.variance * both + scale**2 * other.variance,
            self.normalization * both,
            self.normalization2 * both,
            self.count * both,
            _padded_sum(self.covariance, other.covariance),
        )

    def union(self, other: Self, is_azimuthal: bool) -> "Sums":
        """For the mean of the pixels of both."""
        whole = Sums(
            self.signal + other.signal,
            self.variance + other.variance,
            self.normalization + other.normalization,
            self.normalization2 + other.normalization2,
            self.count + other.count,
            None,
        )
        variance = whole.variance
        if is_azimuthal:
            variance = variance + self._spread_about(whole) + other._spread_about(whole)
        covariance = _padded_sum(self._covariance_in(whole), other._covariance_in(whole))
        return dataclasses.replace(whole, variance=variance, covariance=covariance)

    def of_columns(self, is_azimuthal: bool) -> "Sums":
        """Those of a cake's rows together."""
        arrays = self.signal, self.variance, self.normalization, self.normalization2, self.count
        signal, variance, normalization, normalization2, count = (each.sum(-2) for each in arrays)
        if is_azimuthal:
            shift = self.intensity() - _quotient(signal, normalization)[..., None, :]
            variance += np.sum(self.normalization2 * shift**2, -2)
        return Sums(signal, variance, normalization, normalization2, count, None)

    def divided(self, factor: Doubles) -> "Sums":
        """`factor` has the dimensions of the sums."""
        return dataclasses.replace(
            self,
            normalization=self.normalization * factor,
            normalization2=self.normalization2 * factor**2,
            covariance=None
            if self.covariance is None
            else self.covariance / factor[..., None] ** 2,
        )

    def _spread_about(self, whole: "Sums") -> Doubles:
        return self.normalization2 * (self.intensity() - whole.intensity()) ** 2

    def _covariance_in(self, whole: "Sums") -> Doubles | None:
        if self.covariance is None:
            return None
        share = _quotient(self.normalization, whole.normalization)
        lags = range(1, self.covariance.shape[-2] + 1)
        shares = np.stack([share * np.roll(share, -lag, -1) for lag in lags], -2)
        return np.nan_to_num(self.covariance) * shares
