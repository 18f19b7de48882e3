"""The flags and the report of `gr-qec replay` for logical measurements and answers in mid-shot."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import gr, qec

from gr_qec.cli.arguments import load_circuit, whole_number

from .playback import Answers, Bytes, Script

NO_ANSWER = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags."""
    add = parser.add_argument
    add(
        "--final_mapping",
        type=whole_number(0, bits=4),
        default=0,
        metavar="ID",
        help="the mapping of a shot's last enqueue (default: 0)",
    )
    add("--logical", action="store_true", help="get logical measurements, and not corrections")
    add(
        "--ask_after",
        type=lambda text: [whole_number(1, bits=27)(word) for word in text.split(",")],
        default=[],
        metavar="N[,N...]",
        help="also ask in mid-shot, after these numbers of rounds",
    )


def noiseless_readouts(circuit: qec.circuit) -> Bytes:
    """Returns the packed values that a circuit's observables have without noise.

    They are the flips of a shot whose measurements are all 0.
    """
    flowgraph, events = gr.top_block(), qec.detection_events(circuit, device="host")
    for port, bits in enumerate([circuit.num_measurements, circuit.num_sweep_bits]):
        if size := -(-bits // 8):
            one_shot = qec.head(size, 1, device="host")
            flowgraph.connect(qec.null_source(size, device="host"), one_shot, (events, port))
    flowgraph.connect(events, qec.null_sink(max(1, -(-circuit.num_detectors // 8)), device="host"))
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "readouts")
        flowgraph.connect(
            (events, 1), qec.shot_file_sink(path, circuit.num_observables, format="b8")
        )
        qec.run(flowgraph)
        return np.fromfile(path, np.uint8)


def with_flags(script: Script, args: argparse.Namespace) -> Script:
    """Returns the script with the flags applied. Only a circuit gives true logical measurements."""
    script = replace(
        script, final_mapping=args.final_mapping, logical=args.logical, ask_after=args.ask_after
    )
    if not args.logical:
        return script
    readouts = noiseless_readouts(load_circuit(args.circuit)) if args.circuit else None
    truth = None if readouts is None else np.tile(readouts, (len(script.shots[0]), 1))
    return replace(script, truth=truth, recorded=None)


def summarise(script: Script, answers: list[Answers]) -> list[dict[str, Any]]:
    """Counts, for each time of asking and each observable, the answers and the wrong ones."""
    given = [answer.mid_shot for answer in answers if answer.mid_shot is not None]
    rows = []
    for index, num_rounds in enumerate(script.ask_after):
        bits = np.hstack([each[:, index] for each in given])
        mistakes = None
        if script.logical and script.truth is not None:
            truth = np.unpackbits(script.truth, axis=1, count=bits.shape[1], bitorder="little")
            mistakes = (bits == 1 - truth).sum(axis=0).tolist()
        counts = (bits != NO_ANSWER).sum(axis=0).tolist()
        rows.append({"after_rounds": num_rounds, "answers": counts, "mistakes": mistakes})
    return rows


def describe(row: dict[str, Any]) -> str:
    """Formats one row of that summary for people to read."""
    line = f"after {row['after_rounds']:,} rounds, answers for each observable: "
    line += ", ".join(map(str, row["answers"]))
    return line + ("; mistakes: " + ", ".join(map(str, row["mistakes"])) if row["mistakes"] else "")
