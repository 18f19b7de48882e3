"""The benchmark cases `mesh` and `isolation`, which measure meshes and partitions of a GPU."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from gnuradio import gr, qec

from ... import qec_python as native
from .case import Result, Settings
from .measure import Decoder, measure, running, shots_for
from .models import relay_bp_problem
from .rings import TRIP_COLUMNS, add_rows, time_echoes

NUM_MEMBERS = 4
SHARDED_COLUMNS = {
    "processors": ("Processors", "{:,}"),
    "shots_per_second": ("Shots a second", "{:,.0f}"),
    "relative_rate": ("For each processor", "{:.0%}"),
    "differing_shots": ("Answers that differ", "{:,}"),
    "distinct_shots": ("Of", "{:,}"),
}


def whole_gpu_bounds(device: str) -> list[int]:
    """Returns the multiprocessors at which a whole GPU can be split into partitions."""
    if "/" in device:
        raise ValueError(f"this case splits a GPU itself: give a whole one, not {device}")
    return native.partition_bounds(device)


def quartered(device: str) -> str:
    """Returns a mesh of about four equal partitions of the device.

    A device that has no partitions is listed four times.
    """
    if not (bounds := whole_gpu_bounds(device)):
        return ",".join([device] * NUM_MEMBERS)
    even = np.linspace(0, bounds[-1], NUM_MEMBERS + 1)
    cuts = sorted({bounds[np.abs(np.array(bounds) - at).argmin()] for at in even})
    return ",".join(f"{device}/{first}-{end - 1}" for first, end in itertools.pairwise(cuts))


def sharded(settings: Settings) -> Result:
    """Compares Relay-BP on a mesh with one whole device, in speed and in every shot's answer."""
    mesh = settings.device if "," in settings.device else quartered(settings.device)
    whole = mesh.split(",")[0].partition("/")[0]
    subject, model, parameters = relay_bp_problem(settings, 0.001)
    if "host" in mesh:
        parameters = {"precision": "single"} | parameters
    on_device, on_mesh = (Decoder(model, "relay_bp", each, **parameters) for each in (whole, mesh))
    shots = shots_for(on_device, model, settings.seconds, settings.seed, whole)
    expected = on_device(shots, 1)
    result = Result(subject, SHARDED_COLUMNS)
    rate_of_one = None
    for device, decoder in [(whole, on_device), (mesh, on_mesh)]:
        actual = decoder(shots, 1)
        differs = (actual.predictions != expected.predictions).any(axis=1)
        differs |= (actual.status != expected.status) | (actual.iterations != expected.iterations)
        rate = measure(device, decoder, shots, settings.seconds).rate
        processors = sum({x["name"]: x["processors"] for x in native.devices(device)}.values())
        rate_of_one = rate_of_one or rate / processors
        result.rows.append(
            {
                "what": device,
                "processors": processors,
                "shots_per_second": rate,
                "relative_rate": rate / processors / rate_of_one,
                "differing_shots": int(differs.sum()),
                "distinct_shots": len(shots),
            }
        )
    shots_by_member = np.array(on_mesh.block.shots_by_member())
    result.notes.append(
        "Shares: " + ", ".join(f"{x:.0%}" for x in shots_by_member / shots_by_member.sum())
    )
    return result


@contextmanager
def bulk_decoding(settings: Settings, device: str, notes: list[str]) -> Iterator[None]:
    """Saturates the device with decoding during a `with` statement, and notes the rate."""
    _, model, parameters = relay_bp_problem(settings, 0.001)
    sampler = qec.model_sampler(model, seed=settings.seed, device=device)
    decoder = qec.decoder(model, "relay_bp", device=device, **parameters)
    counter = qec.error_counter(model.num_observables, with_status=False)
    flowgraph = gr.top_block()
    flowgraph.connect(sampler, decoder, counter)
    flowgraph.connect((sampler, 1), (counter, 1))
    with running(flowgraph):
        while not counter.counts().shots:
            native.rethrow_failure(flowgraph.to_top_block())
            time.sleep(0.01)
        began, before = time.perf_counter(), counter.counts().shots
        yield
        rate = (counter.counts().shots - before) / (time.perf_counter() - began)
        notes.append(f"Bulk decoding on {device}: {rate:,.0f} shots a second")


def isolation(settings: Settings) -> Result:
    """Measures a ring's round trips with and without bulk decoding beside it.

    The two run on separate partitions if the device has any, and then on the whole device.
    """
    device = settings.device
    columns = {key: column for key, column in TRIP_COLUMNS.items() if "floor" not in key}
    columns["p99_over_floor"] = ("p99 / idle", "{:.2f}")
    result = Result("40-byte echoes from a resident kernel, over shm", columns)
    placements = [(device, device)]
    if bounds := whole_gpu_bounds(device):
        placements.insert(
            0, (f"{device}/0-{bounds[1] - 1}", f"{device}/{bounds[1]}-{bounds[-1] - 1}")
        )
    for ring, bulk in placements:
        on_ring = replace(settings, device=ring)
        idle = time_echoes(on_ring, "shm", on_host=False)
        with bulk_decoding(settings, bulk, result.notes):
            loaded = time_echoes(on_ring, "shm", on_host=False)
        add_rows(result, {f"on {ring}, idle": idle, f"beside bulk decoding on {bulk}": loaded})
    return result
