"""Plots the failure rate against the share of shots that a threshold on the gap discards."""

import sinter

from ..._native import interval
from ..._postselection import gap_bins
from ..messages import plot_label
from .sweep import Sweep
from .tasks import Task


def tradeoff(total: sinter.TaskStats) -> list[tuple[float, int, int]]:
    """Returns the share discarded, the shots kept and their failures, for each bin's least gap.

    The share includes the shots that the task itself discarded.
    """
    points = []
    kept = failures = 0
    for _, right, wrong in reversed(gap_bins(total.custom_counts)):
        kept, failures = kept + right + wrong, failures + wrong
        points.append((1 - kept / total.shots, kept, failures))
    return points[::-1]


def draw_plot(path: str, sweep: Sweep, tasks: list[Task]) -> None:
    """Draws a curve for each task, with its 95% interval, as far as any failures are left."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="Share of shots discarded", ylabel="Failures a kept shot")
    axes.set_yscale("log")
    for task in tasks:
        points = [point for point in tradeoff(sweep.total(task)) if point[2] > 0]
        shares = [share for share, _, _ in points]
        bounds = [interval(failures, kept) for _, kept, failures in points]
        label = f"{task.source}, {task.spec.name}" + ("" if points else " (no failures)")
        rates = [failures / kept for _, kept, failures in points]
        (line,) = axes.plot(shares, rates, marker=".", label=plot_label(label))
        lows, highs = [low for low, _ in bounds], [high for _, high in bounds]
        axes.fill_between(shares, lows, highs, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.grid(which="both", alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=150)
