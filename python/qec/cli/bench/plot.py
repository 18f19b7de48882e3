"""Plots failure rate against speed, from the `accuracy` case of `gr-qec bench --json` reports."""

import importlib.util
import json
import math
from pathlib import Path
from typing import Any

from gr_qec.cli.arguments import check_plot_path
from gr_qec.cli.messages import plot_label

from .case import Row

Report = dict[str, Any]

# A colour for each decoder and a marker for each setting, by the row's name.
COLOURS = {"host": "#009e73", "ibm": "#d55e00", "matching": "#cc79a7", "reference": "#56b4e9"}
COLOURS |= dict.fromkeys(["plain", "correlated", "belief"], "#e69f00")
COLOURS |= dict.fromkeys(["effort1", "effort3"], "#7b2d8e")
COLOURS |= {"matching2": COLOURS["matching"], "bp_osd": "#777777", "published": "#000000"}
OUR_COLOUR = "#0072b2"
MARKERS = dict.fromkeys(["ours5", "host5", "ibm5", "correlated", "matching2", "effort3"], "s")
MARKERS |= {"ensemble": "D", "belief": "D", "published": "*"}
MAX_COLUMNS = 3


def check(path: str) -> None:
    """Raises a ValueError if the plot could not be drawn. It is called before any measuring."""
    if not importlib.util.find_spec("matplotlib"):
        raise ValueError(
            "--plot needs matplotlib: install it, or save --json and plot that elsewhere "
            "with --results"
        )
    check_plot_path(path, (".svg",))


def panels_of(reports: list[Report]) -> dict[str, list[Row]]:
    """Groups the accuracy rows of all reports by their model, each of which gets a panel."""
    panels: dict[str, list[Row]] = {}
    for case in (case for report in reports for case in report["cases"]):
        if case["name"] == "accuracy" and case["rows"]:
            panels.setdefault(case["subject"], []).extend(case["rows"])
    return panels


def load(path: str) -> Report:
    """Reads a saved report, or raises a ValueError if it has no valid accuracy rows."""
    try:
        report: Report = json.loads(Path(path).read_bytes())
        rows = [row for panel in panels_of([report]).values() for row in panel]
        for row in rows:
            low, high = row["interval"]
            if not (0 <= low <= row["failure_rate"] <= high and row["shots_per_second"] > 0):
                raise ValueError(f"the row '{row['name']}' is out of range")
            row["what"], row["name"] = str(row["what"]), str(row["name"])
        report["hardware"] = [{"description": str(x["description"])} for x in report["hardware"]]
    except OSError as error:
        raise ValueError(f"cannot read '{path}': {error.strerror}") from None
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"'{path}' is not from `gr-qec bench --json`: {error!r}") from None
    if not rows:
        raise ValueError(f"'{path}' has no rows of the case accuracy")
    return report


def colour_of(row: Row) -> str:
    """Returns a row's colour. In a run with `--device host`, the row "ours" is a host row too."""
    ours = COLOURS["host"] if row["what"].startswith("gr-qec on host") else OUR_COLOUR
    return COLOURS.get(row["name"].removesuffix("5"), ours)


def draw_row(axes: Any, row: Row) -> None:
    """Draws one point with its interval.

    A row with no failures has only an upper bound, which is drawn as an arrow down.
    """
    rate, (low, high) = row["failure_rate"], row["interval"]
    axes.errorbar(
        [row["shots_per_second"]],
        [rate or high],
        yerr=[[rate - low], [high - rate]] if rate else high / 2,
        uplims=not rate,
        color=colour_of(row),
        marker=MARKERS.get(row["name"], "o"),
        linestyle="none",
        capsize=3,
        label=plot_label(row["what"]).replace("gr-qec on", "Relay-BP on"),
    )


def draw(reports: list[Report], path: str) -> None:
    """Writes the plot as an SVG file."""
    import matplotlib
    from matplotlib.figure import Figure

    if not (panels := panels_of(reports)):
        raise ValueError("there is nothing to plot: no row was measured")
    hardware = dict.fromkeys(each["description"] for one in reports for each in one["hardware"])
    # Text stays text, and the same results give the same file.
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "gr-qec"}
    with matplotlib.rc_context(style):
        columns = min(len(panels), MAX_COLUMNS)
        lines = math.ceil(len(panels) / columns)
        figure = Figure(figsize=(3.5 + 3.6 * columns, 4.2 * lines), layout="constrained")
        legend: dict[str, Any] = {}
        for number, (subject, rows) in enumerate(panels.items()):
            axes = figure.add_subplot(lines, columns, number + 1, xscale="log", yscale="log")
            for row in rows:
                draw_row(axes, row)
            axes.set(
                title=plot_label(str(subject)),
                xlabel="Shots a second",
                ylabel="Failure rate, 95% interval",
            )
            axes.grid(alpha=0.3)
            handles, labels = axes.get_legend_handles_labels()
            legend |= zip(labels, handles, strict=True)
        last = figure.axes[columns - 1]
        last.legend(
            legend.values(), legend, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False
        )
        figure.supxlabel(plot_label("; ".join(hardware)), fontsize="small")
        figure.savefig(path, format="svg", metadata={"Date": None})
