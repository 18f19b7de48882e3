"""The cases that measure the window decoder: its accuracy, and its pace on many patches."""

import time
from typing import Any

import numpy as np
from gnuradio import gr, qec

from ... import qec_python as native
from ..arguments import parsed, whole_number
from .case import Result, Row, Setting
from .measure import Decoder, Pass, judged, run_into_memory, running
from .models import (
    GROSS_PARAMETERS,
    given_model,
    given_or_gross,
    in_basis,
    surface_code,
    without_basis,
)

ACCURACY_COLUMNS = {
    "failures": ("Failures", "{:,}"),
    "over_whole": ("Over whole shots'", "{:.3f}"),
    "gave_up": ("Unsolved", "{:,}"),
    "shots": ("Shots", "{:,}"),
    "seconds": ("Seconds", "{:.1f}"),
}
PACE_COLUMNS = {
    "rounds_per_second": ("Rounds a second, of each", "{:,.0f}"),
    "first_backlog": ("Mean backlog, first tenth", "{:,.0f}"),
    "last_backlog": ("Last tenth", "{:,.0f}"),
    "most_backlog": ("Most", "{:,}"),
    "seconds": ("Seconds", "{:.1f}"),
}
SHOTS_PER_SECOND = {"host": 20, "cuda": 20_000}
NUM_PATCHES = 16
ROUNDS_PER_SECOND = 1e6


def shape_and_parameters(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    shape: dict[str, Any] = {
        key: parsed(whole_number(0, bits=32), given[key], f"--decoder_arg {key}")
        for key in ("step", "buffer")
        if key in given
    }
    return shape, {key: value for key, value in given.items() if key not in shape}


def in_windows(model: qec.model, block: qec.window_decoder, count: int, setting: Setting) -> Pass:
    """On the shots that a sampler with that seed gives a whole decoder."""
    sizes, device = model.round_sizes(), setting.device
    row_bits = 8 * ((max(sizes) + 7) // 8)
    starts = np.cumsum([0, *sizes[:-1]])
    # A round's padding is ignored, so it may be any bit.
    bits = (starts[:, None] + np.arange(row_bits)).clip(max=model.num_detectors - 1)
    flowgraph, ports = gr.top_block(), []
    flowgraph.connect(
        qec.model_sampler(model, num_shots=count, seed=setting.seed, device=device),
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
    return Pass(seconds, predictions, status[:, 0])


def accuracy(setting: Setting) -> Result:
    models = [given_or_gross(setting, 0.003, rounds=48)]
    if setting.dem is None and setting.circuit is None:
        models.insert(0, in_basis(setting, *surface_code(5, rounds=1000)))
    count = setting.shots or int(np.ceil(setting.seconds * SHOTS_PER_SECOND[setting.device[:4]]))
    result = Result(f"whole shots and windows on {setting.device}", ACCURACY_COLUMNS)
    for subject, model in models:
        shape, parameters = shape_and_parameters(without_basis(setting))
        name = native.decoder_for(model, "auto", parameters, "cuda" in setting.device)
        parameters = (GROSS_PARAMETERS if name == "relay_bp" else {}) | parameters
        block = qec.window_decoder(model, name, device=setting.device, **shape, **parameters)
        whole = Decoder(model, name, setting.device, **parameters)
        native.await_background()
        timed, truth = whole.sampled(count, setting.seed, setting.device)
        measured = [
            judged(f"{subject}, {block.shot_rounds():,} rounds", timed, truth, count),
            judged("the same in windows", in_windows(model, block, count, setting), truth, count),
        ]
        for each in measured:
            over = each.failures / measured[0].failures if measured[0].failures else None
            result.rows.append(vars(each) | {"over_whole": over})
        result.notes.append(f"{name}: {block.method()}")
    return result


def streamed(
    model: qec.model, decoder: qec.window_decoder, rate: float | None, setting: Setting
) -> Row:
    """For twice the setting's time, after a tenth of that."""
    device, flowgraph = setting.device, gr.top_block()
    sampler = qec.round_sampler(
        model, num_patches=NUM_PATCHES, endless=True, seed=setting.seed, device=device
    )
    size = sampler.output_signature().sizeof_stream_item(0)
    pace = [qec.throttle(size, rate, device=device)] if rate else []
    sink = qec.null_sink(NUM_PATCHES * model.observable_bytes, device=device)
    flowgraph.connect(sampler, *pace, decoder, sink)
    with running(flowgraph):
        time.sleep(setting.seconds / 5)
        began, before, backlogs = time.perf_counter(), decoder.nitems_written(0), []
        while time.perf_counter() - began < 2 * setting.seconds:
            time.sleep(setting.seconds / 500)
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


def patches(setting: Setting) -> Result:
    subject, model = given_model(setting) or surface_code(13)
    shape, parameters = shape_and_parameters(setting.parameters)
    decoder = qec.window_decoder(
        model, num_patches=NUM_PATCHES, endless=True, device=setting.device, **shape, **parameters
    )
    native.await_background()
    return Result(
        f"{NUM_PATCHES} endless patches on {setting.device}: {subject}",
        PACE_COLUMNS,
        [streamed(model, decoder, rate, setting) for rate in (ROUNDS_PER_SECOND, None)],
        [f"{decoder.decoder_name()}: {decoder.method()}"],
    )
