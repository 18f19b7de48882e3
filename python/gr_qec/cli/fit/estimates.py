"""Fits the logical error per round, and the suppression factor Λ, to counts of failed shots.

If a round flips an observable with probability e, then r rounds flip it with probability
(1 - exp(-x)) / 2, where the decay x is r times -ln(1 - 2e). Preparation and readout add a constant
to x, which is fitted too where there are several numbers of rounds. The fit maximises the binomial
likelihood, and its interval is that of the profile likelihood, so it also holds for few failures.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

# A 95% interval reaches this many standard deviations to each side.
DEVIATIONS = 1.959964
# The search for a decay starts on this grid of its logarithms, as the likelihood has plateaus.
LOG_DECAYS = np.linspace(-45, 3, 49)


@dataclass(frozen=True)
class Point:
    """The failures among the shots that were kept, in an experiment of some number of rounds."""

    rounds: float
    shots: int
    failures: int


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class RoundFit:
    """The fit for one distance.

    Attributes:
        error_per_round: The probability that a round flips any observable.
        failure_rates: The fitted failure rate of each point.
        scatter: How many times further the points lie from the fit than chance explains, and at
            least 1. The interval has been widened by this factor.
    """

    error_per_round: Estimate
    failure_rates: list[float]
    scatter: float


def failure_rate(decay: NDArray[np.float64] | float, num_observables: int) -> NDArray[np.float64]:
    """Returns the probability that any of some independent observables is flipped."""
    return np.asarray(-np.expm1(num_observables * np.log1p(np.expm1(-decay) / 2)))


def minimum_of(function: Callable[[float], float]) -> tuple[float, float]:
    """Returns the logarithm of the decay at which a function is least, and its value there."""
    best = int(np.argmin([function(each) for each in LOG_DECAYS]))
    bounds = LOG_DECAYS[max(best - 1, 0)], LOG_DECAYS[min(best + 1, len(LOG_DECAYS) - 1)]
    result = optimize.minimize_scalar(function, bounds=bounds, options={"xatol": 1e-8})
    return result.x, result.fun


def fit_rounds(points: list[Point], num_observables: int) -> RoundFit:
    """Fits the error per round to the points of one distance, each of which has some shots."""
    rounds, shots, failures = np.array([(p.rounds, p.shots, p.failures) for p in points], float).T
    has_constant = rounds.min() < rounds.max()

    def deviance(decays: NDArray[np.float64]) -> float:
        expected = shots * failure_rate(decays, num_observables)
        successes = special.kl_div(shots - failures, np.maximum(shots - expected, 1e-300))
        return 2 * float(np.sum(special.kl_div(failures, expected) + successes))

    def best_decays(log_slope: float) -> NDArray[np.float64]:
        """Returns each point's decay for this decay per round, with the constant that fits best."""
        if not has_constant:
            return np.asarray(math.exp(log_slope) * rounds)
        added = math.exp(log_slope) * (rounds - rounds.min())
        log_first, _ = minimum_of(lambda log_first: deviance(math.exp(log_first) + added))
        return np.asarray(math.exp(log_first) + added)

    def profile(log_slope: float) -> float:
        return deviance(best_decays(log_slope))

    def error_at(log_slope: float) -> float:
        return float(failure_rate(math.exp(log_slope), num_observables))

    best, min_deviance = minimum_of(profile)
    degrees_of_freedom = len(points) - 1 - has_constant
    scatter = math.sqrt(max(1, min_deviance / degrees_of_freedom)) if degrees_of_freedom else 1.0

    def excess(log_slope: float) -> float:
        return profile(log_slope) - min_deviance - (DEVIATIONS * scatter) ** 2

    lowest, highest = LOG_DECAYS[0], LOG_DECAYS[-1]
    low = error_at(optimize.brentq(excess, lowest, best)) if excess(lowest) > 0 else 0.0
    high = error_at(optimize.brentq(excess, best, highest) if excess(highest) > 0 else math.inf)
    # Shots that fail as often as a guess fit any slope, even 0, so the highest is tested first.
    as_good_as_best = min_deviance + 1e-6
    if profile(highest) <= as_good_as_best:
        value = error_at(math.inf)
    elif profile(lowest) <= as_good_as_best:
        value = 0.0
    else:
        value = error_at(best)
    rates = failure_rate(best_decays(best), num_observables)
    return RoundFit(Estimate(value, low, high), rates.tolist(), scatter)


def fit_suppression(errors: dict[float, Estimate], saturation: float) -> Estimate | None:
    """Returns Λ, the factor by which the error per round falls when the distance grows by 2.

    It is a weighted fit of a line to the logarithms. A distance is left out if its interval reaches
    0 or `saturation`, the error of a random guess. The result is None unless two distances remain.
    """
    usable = {d: each for d, each in errors.items() if each.low > 0 and each.high < saturation}
    if len(usable) < 2:
        return None
    steps = np.array(list(usable)) / 2
    logs = np.log([each.value for each in usable.values()])
    weights = 2 * DEVIATIONS / np.log([each.high / each.low for each in usable.values()])
    line, covariance = np.polyfit(steps, logs, 1, w=weights, cov="unscaled")
    misfit = np.sum((weights * (logs - np.polyval(line, steps))) ** 2) / max(len(usable) - 2, 1)
    reach = DEVIATIONS * math.sqrt(covariance[0, 0] * max(1, misfit))
    return Estimate(*(math.exp(-line[0] + offset) for offset in (0, -reach, reach)))
