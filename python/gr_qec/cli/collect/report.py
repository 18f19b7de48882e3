"""Shows the progress of `gr-qec collect`, its summary table and its plot of failure rates."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sinter
from rich import box, progress
from rich.table import Column, Table

from ..._native import interval
from ..arguments import PLOT_SUFFIXES, check_plot_path
from ..messages import plot_label, printable
from ..metadata import ROUNDS_KEYS, positive_number
from ..progress import plain_console
from .sweep import Sweep
from .tasks import Task


@contextmanager
def progress_bar(sweep: Sweep, tasks: list[Task], quiet: bool) -> Iterator[Callable[..., None]]:
    """Shows a progress bar, and yields a function that redraws it.

    That function takes the number of shots done in the running batch, which no row has recorded
    yet.
    """
    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    is_hidden = quiet or not sys.stderr.isatty()
    with progress.Progress(
        *columns,
        console=plain_console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=is_hidden,
    ) as bar:
        row = bar.add_task("", total=len(tasks))

        def update(unrecorded: int = 0) -> None:
            done = sum(
                sweep.limits.fraction_done(sweep.total(task), unrecorded * (task is sweep.latest))
                for task in tasks
            )
            now = sweep.total(sweep.latest)
            description = (
                f"{now.shots + unrecorded:,} shots, {now.errors:,} errors: {sweep.latest.source}"
            )
            bar.update(row, completed=done, description=printable(description))

        yield update


def print_summary(sweep: Sweep, tasks: list[Task]) -> None:
    """Prints a table of each task's totals to standard error."""
    has_discards = any(task.spec.postselection.can_discard for task in tasks)
    headings = ["Shots", *["Discards"] * has_discards, "Errors", "Given up"]
    headings += ["Failure rate", "95% interval", "Seconds"]
    table = Table(
        Column("", overflow="fold"),
        Column("Decoder", overflow="fold"),
        *(Column(heading, justify="right", no_wrap=True) for heading in headings),
        box=box.SIMPLE_HEAD,
    )
    for task in tasks:
        total = sweep.total(task)
        kept = total.shots - total.discards
        shots = [total.shots, *[total.discards] * has_discards]
        table.add_row(
            printable(task.source),
            task.spec.name,
            *(f"{n:,}" for n in (*shots, total.errors, total.custom_counts["gave_up"])),
            f"{total.errors / max(kept, 1):.3g}",
            "{:.3g} to {:.3g}".format(*interval(total.errors, kept)),
            f"{total.seconds:.1f}",
        )
    plain_console(stderr=True, width=None if sys.stderr.isatty() else 200).print(table)


def noise_of(stats: sinter.TaskStats) -> Any:
    """Returns the noise `p` from a task's metadata, or None."""
    return stats.json_metadata.get("p") if isinstance(stats.json_metadata, dict) else None


def rounds_of(task: Task) -> float:
    """Returns the number of rounds in a task's metadata, or raises a ValueError."""
    # A built-in circuit has as many rounds as its distance, unless it names another number.
    is_builtin = task.spec.is_circuit and task.source != "-" and not os.path.exists(task.source)
    metadata = task.identity.json_metadata
    rounds = positive_number(metadata, ROUNDS_KEYS + ("distance",) * is_builtin)
    if rounds is None:
        raise ValueError(
            f"--plot_per_round needs r or rounds above 0 in the metadata, but '{task.source}' has "
            f"{json.dumps(metadata)}"
        )
    return rounds


def check_plot(path: str, tasks: list[Task], is_per_round: bool) -> None:
    """Raises a ValueError if the plot could not be drawn. It is called before any sampling."""
    check_plot_path(path, PLOT_SUFFIXES)
    for task in tasks:
        if is_per_round:
            rounds_of(task)
        noise = noise_of(task.identity)
        if not isinstance(noise, int | float) or not 0 < noise < math.inf:
            raise ValueError(
                f"--plot needs a noise p above 0 in the metadata, but '{task.source}' has "
                f"{json.dumps(task.identity.json_metadata)}: name files like d=5,p=0.001.stim, or "
                "give --metadata_func"
            )


def draw_plot(path: str, sweep: Sweep, tasks: list[Task], is_per_round: bool) -> None:
    """Plots failure rates against p, with a curve for each set of tasks that differ only in p.

    The metadata that all tasks have in common is the title.
    """
    from matplotlib.figure import Figure

    totals = [sweep.total(task) for task in tasks]
    task_of = {task.identity.strong_id: task for task in tasks}

    def facts(stats: sinter.TaskStats) -> list[str]:
        named = [f"{key}={value}" for key, value in stats.json_metadata.items() if key != "p"]
        return [*sorted(named), stats.decoder]

    def label(stats: sinter.TaskStats) -> str | None:
        return plot_label(", ".join(f for f in facts(stats) if f not in common_facts)) or None

    common_facts = [
        fact for fact in facts(totals[0]) if all(fact in facts(each) for each in totals)
    ]
    figure = Figure(figsize=(7, 5), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log")
    per_round = {
        "failure_units_per_shot_func": lambda stats: rounds_of(task_of[stats.strong_id]),
        "failure_values_func": lambda stats: task_of[stats.strong_id].num_observables,
    }
    options = per_round if is_per_round else {}
    sinter.plot_error_rate(ax=axes, stats=totals, x_func=noise_of, group_func=label, **options)
    y_label = "Failures a round" if is_per_round else "Failures a shot"
    axes.set(title=plot_label(", ".join(common_facts)), xlabel="p", ylabel=y_label)
    axes.grid(which="both", alpha=0.3)
    if axes.get_legend_handles_labels()[1]:
        axes.legend()
    figure.savefig(path, dpi=150)
