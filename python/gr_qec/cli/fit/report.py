"""Shows the result of `gr-qec fit` as text, as JSON and as a plot.

A series is the rows of the CSV that are fitted together.
"""

from typing import Any

from ..._native import interval
from ..messages import plot_label, printable
from .estimates import Estimate
from .series import Series

# The text mentions a scatter from this factor on.
NOTABLE_SCATTER = 1.5


def as_json(series: Series) -> dict[str, Any]:
    """Returns a series as --json prints it."""
    suppression = series.suppression
    return {
        "decoder": series.decoder,
        "metadata": series.metadata,
        "distances": [
            {
                "distance": distance,
                "shots": sum(point.shots for point in series.points[distance]),
                "error_per_round": fit.error_per_round.value,
                "interval": [fit.error_per_round.low, fit.error_per_round.high],
                "scatter": fit.scatter,
            }
            for distance, fit in series.fits.items()
        ],
        "lambda": suppression and suppression.value,
        "lambda_interval": suppression and [suppression.low, suppression.high],
    }


def with_interval(estimate: Estimate) -> str:
    """Formats an estimate with its confidence interval."""
    return f"{estimate.value:.4g} (95% interval {estimate.low:.4g} to {estimate.high:.4g})"


def describe(series: Series) -> str:
    """Formats a series for people to read."""
    lines = [printable(", ".join(series.facts()))]
    for distance, fit in series.fits.items():
        line = f"  distance {distance:g}: error per round {with_interval(fit.error_per_round)}"
        if fit.scatter >= NOTABLE_SCATTER:
            line += f", widened {fit.scatter:.1f} times for the points' scatter"
        lines.append(line)
    if series.suppression:
        lines.append(f"  Λ = {with_interval(series.suppression)}")
    return "\n".join(lines)


def draw_estimates(axes: Any, xs: list[float], estimates: list[Estimate], **style: Any) -> Any:
    """Draws values with their intervals, and returns their colour."""
    reaches = [[e.value - e.low for e in estimates], [e.high - e.value for e in estimates]]
    bars = axes.errorbar(xs, [e.value for e in estimates], reaches, markersize=4, **style)
    return bars[0].get_color()


def draw_plot(path: str, all_series: list[Series]) -> None:
    """Plots the failure rates and their fits against rounds, and the errors against distance."""
    from matplotlib.figure import Figure

    common = [f for f in all_series[0].facts() if all(f in each.facts() for each in all_series)]
    figure = Figure(figsize=(11, 5), layout="constrained")
    figure.suptitle(plot_label(", ".join(common)))
    by_rounds, by_distance = figure.subplots(1, 2)
    for series in all_series:
        facts = [fact for fact in series.facts() if fact not in common]
        for distance, points in series.points.items():
            rounds = [point.rounds for point in points]
            rates = [Estimate(p.failures / p.shots, *interval(p.failures, p.shots)) for p in points]
            label = plot_label(", ".join([*facts, f"d={distance:g}"]))
            colour = draw_estimates(by_rounds, rounds, rates, fmt="o", label=label)
            by_rounds.plot(rounds, series.fits[distance].failure_rates, color=colour)
        if series.suppression:
            facts.append(f"Λ = {series.suppression.value:.3g}")
        errors = [fit.error_per_round for fit in series.fits.values()]
        label = plot_label(", ".join(facts))
        draw_estimates(by_distance, list(series.fits), errors, fmt="o-", label=label)
    by_rounds.set(xlabel="Rounds", ylabel="Failures a shot")
    distances = sorted({distance for series in all_series for distance in series.fits})
    by_distance.set(xlabel="Distance", ylabel="Error per round", xticks=distances)
    for axes in (by_rounds, by_distance):
        axes.set_yscale("log")
        axes.grid(which="both", alpha=0.3)
        if axes.get_legend_handles_labels()[1]:
            axes.legend(fontsize="small")
    figure.savefig(path, dpi=150)
