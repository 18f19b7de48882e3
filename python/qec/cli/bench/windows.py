"""The benchmark cases `windows` and `patches`: the window decoder's accuracy, and its speed."""

import time
from typing import Any

import numpy as np
from gnuradio import gr, qec

from gr_qec.cli.arguments import parsed, whole_number

from ... import qec_python as native
from .case import Result, Row, Settings
from .measure import Decoder, TimedRun, run_into_memory, running, score
from .models import (
    GROSS_PARAMETERS,
    in_basis,
    surface_code,
    user_model,
    user_or_gross_model,
    without_basis,
)

ACCURACY_COLUMNS = {
    "failures": ("Failures", "{:,}"),
    "over_whole": ("Over whole shots'", "{:.3f}"),
    "gave_up": ("Unsolved", "{:,}"),
    "shots": ("Shots", "{:,}"),
    "seconds": ("Seconds", "{:.1f}"),
}
RATE_COLUMNS = {
    "rounds_per_second": ("Rounds a second, of each", "{:,.0f}"),
    "first_backlog": ("Mean backlog, first tenth", "{:,.0f}"),
    "last_backlog": ("Last tenth", "{:,.0f}"),
    "most_backlog": ("Most", "{:,}"),
    "seconds": ("Seconds", "{:.1f}"),
}
# The number of shots to sample for each second of --seconds, by kind of device.
SHOTS_PER_SECOND = {"host": 20, "cuda": 20_000}
NUM_PATCHES = 16
ROUNDS_PER_SECOND = 1e6


def split_window_options(arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Splits --decoder_arg into the window block's `step` and `buffer`, and the decoder's own."""
    window_options: dict[str, Any] = {
        key: parsed(whole_number(0, bits=32), arguments[key], f"--decoder_arg {key}")
        for key in ("step", "buffer")
        if key in arguments
    }
    return window_options, {
        key: value for key, value in arguments.items() if key not in window_options
    }


def decode_in_windows(
    model: qec.model, block: qec.window_decoder, count: int, settings: Settings
) -> TimedRun:
    """Decodes, round by round, the same shots that the seed gives a whole-shot decoder.

    The results are those of each shot's last round.
    """
    sizes, device = model.round_sizes(), settings.device
    row_bits = 8 * ((max(sizes) + 7) // 8)
    starts = np.cumsum([0, *sizes[:-1]])
    # A round's padding is ignored, so it may be any bit.
    bits = (starts[:, None] + np.arange(row_bits)).clip(max=model.num_detectors - 1)
    flowgraph, ports = gr.top_block(), []
    flowgraph.connect(
        qec.model_sampler(model, num_shots=count, seed=settings.seed, device=device),
        qec.select_bits(model.num_detectors, bits.ravel().tolist(), device=device),
        qec.vector_to_stream(row_bits // 8, len(sizes), device=device),
        block,
    )
    for port, size in enumerate([model.observable_bytes, 1]):
        shot_bits = 8 * size * len(sizes)
        last = qec.select_bits(
            shot_bits, list(range(shot_bits - 8 * size, shot_bits)), device=device
        )
        flowgraph.connect(
            (block, port), qec.stream_to_vector(size, len(sizes), device=device), last
        )
        ports.append((last, 0))
    seconds, (predictions, status) = run_into_memory(flowgraph, ports, count)
    return TimedRun(seconds, predictions, status[:, 0])


def accuracy(settings: Settings) -> Result:
    """Counts the failures on the same shots, decoded whole and in windows."""
    models = [user_or_gross_model(settings, 0.003, rounds=48)]
    if settings.dem is None and settings.circuit is None:
        models.insert(0, in_basis(settings, *surface_code(5, rounds=1000)))
    count = settings.shots or int(np.ceil(settings.seconds * SHOTS_PER_SECOND[settings.device[:4]]))
    result = Result(f"whole shots and windows on {settings.device}", ACCURACY_COLUMNS)
    for subject, model in models:
        window_options, parameters = split_window_options(without_basis(settings))
        name = native.decoder_for(model, "auto", parameters, "cuda" in settings.device)
        if name in ("ensemble", "relay_bp") and "effort" not in parameters:
            name, parameters = "relay_bp", GROSS_PARAMETERS | parameters
        block = qec.window_decoder(
            model, name, device=settings.device, **window_options, **parameters
        )
        whole = Decoder(model, name, settings.device, **parameters)
        native.await_background()
        timed, truth = whole.sampled(count, settings.seed, settings.device)
        measured = [
            score(f"{subject}, {block.shot_rounds():,} rounds", timed, truth, count),
            score(
                "the same in windows",
                decode_in_windows(model, block, count, settings),
                truth,
                count,
            ),
        ]
        for measurement in measured:
            ratio = measurement.failures / measured[0].failures if measured[0].failures else None
            result.rows.append(vars(measurement) | {"over_whole": ratio})
        result.notes.append(f"{name}: {block.method()}")
    return result


def measure_stream(
    model: qec.model, decoder: qec.window_decoder, rate: float | None, settings: Settings
) -> Row:
    """Measures the rate and the backlog of an endless stream, which is throttled to any `rate`.

    It runs for twice --seconds, after a warm-up of a tenth of that.
    """
    device, flowgraph = settings.device, gr.top_block()
    sampler = qec.round_sampler(
        model, num_patches=NUM_PATCHES, endless=True, seed=settings.seed, device=device
    )
    size = sampler.output_signature().sizeof_stream_item(0)
    throttle = [qec.throttle(size, rate, device=device)] if rate else []
    sink = qec.null_sink(NUM_PATCHES * model.observable_bytes, device=device)
    flowgraph.connect(sampler, *throttle, decoder, sink)
    with running(flowgraph):
        time.sleep(settings.seconds / 5)
        began, before, backlogs = time.perf_counter(), decoder.nitems_written(0), []
        while time.perf_counter() - began < 2 * settings.seconds:
            time.sleep(settings.seconds / 500)
            backlogs.append(decoder.backlog())
        seconds, count = time.perf_counter() - began, decoder.nitems_written(0) - before
    flowgraph.disconnect_all()
    tenth = 1 + len(backlogs) // 10
    return {
        "what": "paced at a round a microsecond" if rate else "unpaced",
        "rounds_per_second": count / seconds,
        "first_backlog": float(np.mean(backlogs[:tenth])) if rate else None,
        "last_backlog": float(np.mean(backlogs[-tenth:])) if rate else None,
        "most_backlog": decoder.most_backlog() if rate else None,
        "seconds": seconds,
    }


def patches(settings: Settings) -> Result:
    """Measures NUM_PATCHES endless streams, at ROUNDS_PER_SECOND and then as fast as possible."""
    subject, model = user_model(settings) or surface_code(13)
    window_options, parameters = split_window_options(settings.parameters)
    decoder = qec.window_decoder(
        model,
        num_patches=NUM_PATCHES,
        endless=True,
        device=settings.device,
        **window_options,
        **parameters,
    )
    native.await_background()
    return Result(
        f"{NUM_PATCHES} endless patches on {settings.device}: {subject}",
        RATE_COLUMNS,
        [measure_stream(model, decoder, rate, settings) for rate in (ROUNDS_PER_SECOND, None)],
        [f"{decoder.decoder_name()}: {decoder.method()}"],
    )
