"""The benchmark cases `learn` and `learned`: how long learning takes, and how well it decodes."""

import time

import numpy as np
from gnuradio import qec

from ... import qec_python as native
from .case import Result, Row, Settings
from .measure import MAX_SHOT_BYTES, Bytes, Decoder, sample, score
from .models import in_basis, surface_code, user_model, without_basis

TIME_COLUMNS = {
    "shots": ("Shots", "{:,}"),
    "setup_seconds": ("Setup, s", "{:.3f}"),
    "counting_seconds": ("Counting, s", "{:.3f}"),
    "fit_seconds": ("Fit, s", "{:.3f}"),
    "seconds": ("In all, s", "{:.3f}"),
    "shots_per_second": ("Shots a second", "{:,.0f}"),
}
FAILURE_COLUMNS = {
    "failures": ("Failures", "{:,}"),
    "distinct_shots": ("In shots", "{:,}"),
    "ratio": ("Ratio to the true priors'", "{:.3f}"),
}
# For each of --seconds, `learn` counts this many shots, and `learned` learns from this many. By
# default, that makes ten million and one million.
TIMED_SHOTS_PER_SECOND = 2_000_000
TRAINING_SHOTS_PER_SECOND = 200_000
# `learned` multiplies each rate by a log-normal factor of mean 1, with this deviation in its
# logarithm. No rate grows beyond MAX_SCALED_RATE.
LOG_DEVIATION = 1.5
MAX_SCALED_RATE = 0.25


def timed_learning(model: native.model, shots: Bytes, count: int, device: str) -> tuple[Row, str]:
    """Does the work of `gr-qec learn` on `count` shots, for which `shots` are repeated as needed.

    Returns the table's row, and the learned errors.
    """
    times = [time.perf_counter()]
    learner = native.batch_learner(model, device)
    times.append(time.perf_counter())
    for done in range(0, count, len(shots)):
        learner.add(shots[: count - done])
    learner.observed_rates()  # This waits for the counts.
    times.append(time.perf_counter())
    error_lines = learner.learned_error_lines()
    learner.missing_correlations()
    times.append(time.perf_counter())
    setup, counting, fit = np.diff(times).tolist()
    return {
        "what": f"gr-qec on {device}",
        "shots": count,
        "setup_seconds": setup,
        "counting_seconds": counting,
        "fit_seconds": fit,
        "seconds": times[-1] - times[0],
        "shots_per_second": count / (times[-1] - times[0]),
    }, error_lines


def learn(settings: Settings) -> Result:
    """Learns from the same shots on the device and on the host. The default is Sycamore's size."""
    subject, model = user_model(settings) or surface_code(5, p=0.005, rounds=15)
    count = settings.shots or max(1, round(settings.seconds * TIMED_SHOTS_PER_SECOND))
    num_distinct = min(count, max(1, MAX_SHOT_BYTES // model.detector_bytes))
    shots = sample(model, num_distinct, settings.seed, settings.device).detectors
    devices = dict.fromkeys([settings.device, "host"])
    rows, models = zip(*(timed_learning(model, shots, count, x) for x in devices), strict=True)
    if len(set(models)) > 1:
        raise RuntimeError(f"{settings.device} and the host learned different priors")
    notes = ["Both learned the same priors."] * (len(rows) > 1)
    return Result(f"{subject}, {model.num_detectors:,} detectors", TIME_COLUMNS, list(rows), notes)


def learned(settings: Settings) -> Result:
    """Scales a model's rates at random, and decodes with the true, the learned and the old ones."""
    subject, given = in_basis(settings, *(user_model(settings) or surface_code(5, p=0.005)))
    rates = np.array(given.written_priors())
    rng = np.random.default_rng(settings.seed)
    factors = rng.lognormal(-(LOG_DEVIATION**2) / 2, LOG_DEVIATION, len(rates))
    scaled = np.minimum(rates * factors, np.maximum(rates, MAX_SCALED_RATE))
    actual = native.with_priors(given, scaled.tolist())

    num_training = max(1, round(settings.seconds * TRAINING_SHOTS_PER_SECOND))
    training = sample(actual, num_training, settings.seed ^ 1, settings.device).detectors
    models = {
        "The true priors": actual,
        "Learned": qec.learn_priors(given, training, bit_packed_shots=True, device=settings.device),
        "Not learned": given,
    }
    shots = sample(actual, settings.shots or num_training, settings.seed, settings.device)
    result = Result(subject, FAILURE_COLUMNS)
    for what, model in models.items():
        decoder = Decoder(
            model, settings.decoder or "auto", settings.device, **without_basis(settings)
        )
        failures = score(what, decoder(shots, 1), shots.truth, len(shots)).failures
        baseline = result.rows[0]["failures"] if result.rows else failures
        ratio = failures / baseline if baseline else None
        result.rows.append(
            {"what": what, "failures": failures, "distinct_shots": len(shots), "ratio": ratio}
        )
    chosen = decoder.block.decoder_name()
    result.notes.append(f"Learned from {num_training:,} other shots, and decoded with {chosen}.")
    return result
