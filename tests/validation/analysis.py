"""Means with errors for autocorrelated data, by the Gamma method (U. Wolff, hep-lat/0306017). It needs NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

WINDOW_FACTOR = 2.0  # Wolff's S


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float
    tau: float = 0.5  # the integrated autocorrelation time

    def distance(self, other: "Estimate") -> float:
        """In standard errors of the difference."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return float((self.mean - other.mean) / np.hypot(self.error, other.error))

    def __str__(self) -> str:
        if not 0 < self.error < 1:
            return f"{self.mean:.6g} ± {self.error:.2g}"
        digits = 1 - int(np.floor(np.log10(self.error)))
        return f"{self.mean:.{digits}f}({self.error * 10**digits:.0f})"


def autocovariance(chains: Sequence[NDArray[np.float64]], mean: float) -> NDArray[np.float64]:
    """About the common mean, so that chains which disagree give a large error."""
    lags = max(map(len, chains)) // 2
    sums, pairs = np.zeros(lags), np.zeros(lags)
    for chain in chains:
        size = len(chain) + lags
        sums += np.fft.irfft(np.abs(np.fft.rfft(chain - mean, size)) ** 2, size)[:lags]
        pairs += np.maximum(len(chain) - np.arange(lags), 0)
    return sums / pairs


def estimate(chains: Sequence[NDArray[np.float64]]) -> Estimate:
    """The chains are independent, and one of them has at least four values."""
    count, mean = sum(map(len, chains)), float(np.concatenate(chains).mean())
    gamma = autocovariance(chains, mean)
    if not gamma[0] > 0:
        return Estimate(mean, float(gamma[0]))
    windows = np.arange(1, len(gamma))
    taus = np.maximum(0.5 + np.cumsum(gamma[1:]) / gamma[0], 0.5 + 1e-9)
    decay = WINDOW_FACTOR / np.log((2 * taus + 1) / (2 * taus - 1))
    # The window ends where the tail that is cut off falls below the noise that more of it would add.
    ends = np.flatnonzero(np.exp(-windows / decay) < decay / np.sqrt(windows * count))
    end = ends[0] if len(ends) else -1
    tau = float(taus[end] * (1 + (2 * windows[end] + 1) / count))
    return Estimate(mean, float(np.sqrt(2 * tau * gamma[0] / count)), tau)
