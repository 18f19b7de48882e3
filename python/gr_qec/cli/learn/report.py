"""Shows where the shots of `gr-qec learn` differ from the model that it was given."""

from typing import Any

import numpy as np

from ... import _native as native

# A detector is reported if its odds of firing are off by this factor, and by this many standard
# deviations.
MAX_ODDS_RATIO = 2
MAX_DEVIATIONS = 6
# The text lists this many detectors and pairs, and the JSON lists all.
MAX_LISTED = 10


def unusual_detectors(learner: native.batch_learner) -> list[dict[str, Any]]:
    """Returns the detectors that fire far from the model's rate, with the furthest first."""
    observed, expected = np.array(learner.observed_rates()), np.array(learner.expected_rates())
    num_shots = learner.num_shots()
    observed_odds, expected_odds = observed * (1 - expected), expected * (1 - observed)
    is_far = np.maximum(observed_odds, expected_odds) > MAX_ODDS_RATIO * np.minimum(
        observed_odds, expected_odds
    )
    # The added shot keeps a rare detector's few events from counting as many deviations.
    deviations = abs(observed - expected) * num_shots
    deviations /= np.sqrt(num_shots * expected * (1 - expected) + 1)
    return [
        {"detector": int(index), "rate": observed[index], "model_rate": expected[index]}
        for index in np.argsort(-deviations)
        if is_far[index] and deviations[index] > MAX_DEVIATIONS
    ]


def summarise(learner: native.batch_learner, seconds: float) -> dict[str, Any]:
    """Returns the report that --json prints."""
    return {
        "shots": learner.num_shots(),
        "seconds": seconds,
        "unusual_detectors": unusual_detectors(learner),
        "missing_correlations": [
            {"detectors": [first, second], "probability": probability}
            for first, second, probability in learner.missing_correlations()
        ],
    }


def describe(summary: dict[str, Any]) -> str:
    """Formats the report for people to read."""
    lines = ["learned from {shots:,} shots in {seconds:.2f} s".format(**summary)]
    for key, heading, line in (
        (
            "unusual_detectors",
            "detectors that fire far from the model's rate",
            "  D{detector}: {rate:.3g}, where the model gives {model_rate:.3g}",
        ),
        (
            "missing_correlations",
            "correlated pairs that no error of the model joins",
            "  D{detectors[0]} D{detectors[1]}: as from an error of probability {probability:.3g}",
        ),
    ):
        found = summary[key]
        lines.append(f"{heading}: {len(found):,}")
        lines += [line.format(**each) for each in found[:MAX_LISTED]]
        if len(found) > MAX_LISTED:
            lines.append(f"  and {len(found) - MAX_LISTED:,} more, which --json lists")
    return "\n".join(lines)


def draw_plot(path: str, learner: native.batch_learner, summary: dict[str, Any]) -> None:
    """Plots each detector's firing rate beside the model's, and the pairs that the model lacks."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 5), layout="constrained")
    rates, pairs = figure.subplots(1, 2)
    observed = learner.observed_rates()
    rates.plot(learner.expected_rates(), ".", markersize=3, label="The given model")
    rates.plot(observed, ".", markersize=3, label="The shots")
    if unusual := [each["detector"] for each in summary["unusual_detectors"]]:
        rates.plot(unusual, [observed[k] for k in unusual], "ro", fillstyle="none", label="Unusual")
    rates.set(xlabel="Detector", ylabel="Firing rate")
    rates.legend()
    limits = (-1, len(observed))
    pairs.set(title="Correlations that the model lacks", xlim=limits, ylim=limits)
    pairs.set(xlabel="First detector", ylabel="Second detector")
    if missing := summary["missing_correlations"][::-1]:
        first, second = zip(*(each["detectors"] for each in missing), strict=True)
        dots = pairs.scatter(first, second, s=8, c=[each["probability"] for each in missing])
        figure.colorbar(dots, label="Probability")
    figure.savefig(path, dpi=150)
