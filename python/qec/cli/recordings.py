"""Reads the recordings that `decoding_server --record` writes, and plays them against a server."""

import argparse
from typing import Any

import numpy as np

from gr_qec.cli.messages import warn

from .. import qec_python as native

PERCENTILES = {"p50": 50, "p99": 99, "p99.9": 99.9, "max": 100}
HELP = "what decoding_server's --record wrote: one or more files of one run, in any order"


def load(paths: list[str]) -> native.recording:
    """Reads the files of a recording, and warns of what they lack."""
    recording = native.recording()
    for path in paths:
        recording.read(path)
    for warning in recording.warnings:
        warn(warning)
    if recording.num_dropped:
        warn(f"the server had dropped {recording.num_dropped:,} calls by the end of the recording")
    return recording


def called_decoders(recording: native.recording) -> list[int]:
    """Returns the ids of the decoders that have calls, and raises if there are none."""
    ids = [number for number, count in recording.calls_by_decoder().items() if count]
    if not ids:
        raise ValueError("the recording has no call to a decoder")
    return ids


def replay(
    recording: native.recording, endpoints: dict[int, str], args: argparse.Namespace
) -> dict[str, Any]:
    """Plays the recording, and returns the summary that --json prints."""
    result: dict[str, Any] = recording.replay(endpoints, args.flat_out, args.timeout)
    if not result["compared"]:
        raise ValueError(
            "no call of the recording can be compared: it starts in the middle of a run, and no "
            "reset or get shows a decoder's state"
        )
    micros = 1e6 * result.pop("latencies")
    num_calls = len(recording.columns()["time"])
    return result | {
        "calls": num_calls,
        "skipped": num_calls - result["compared"],
        "reloads": recording.num_reloads(),
        "latency_us": {key: float(np.percentile(micros, at)) for key, at in PERCENTILES.items()},
    }


def describe_replay(summary: dict[str, Any]) -> str:
    """Formats that summary for people to read."""

    def answer(status: int, result: str) -> str:
        return f"0x{result}" if result else f"status {status}"

    lines = [
        "{compared:,} calls in {seconds:.2f} s: {different:,} answers differ".format(**summary)
    ]
    lines += [
        f"  decoder {each['decoder']}, call {each['call']:,}: "
        f"{answer(each['status'], each['result'])}, "
        f"recorded as {answer(each['recorded_status'], each['recorded_result'])}"
        for each in summary["differences"]
    ]
    if summary["different"] and summary["reloads"]:
        lines.append(f"decoders were replaced {summary['reloads']:,} times during the recording")
    if summary["skipped"]:
        lines.append(
            f"{summary['skipped']:,} frames were left out, because they reached no decoder or "
            "followed calls that the recording lacks"
        )
    times = ", ".join(f"{key} {value:,.1f}" for key, value in summary["latency_us"].items())
    return "\n".join([*lines, f"call to answer, in µs: {times}"])
