"""The cases that measure a decoder over a mesh, and a ring beside bulk work."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from gnuradio import gr, qec

from ... import qec_python as native
from .case import Result, Setting
from .measure import Decoder, measure, running, shots_for
from .models import relay_problem
from .rings import TRIP_COLUMNS, add_rows, echoes

NUM_MEMBERS = 4
SHARDED_COLUMNS = {
    "processors": ("Processors", "{:,}"),
    "shots_per_second": ("Shots a second", "{:,.0f}"),
    "relative_rate": ("For each processor", "{:.0%}"),
    "differing_shots": ("Answers that differ", "{:,}"),
    "distinct_shots": ("Of", "{:,}"),
}


def bounds_of(device: str) -> list[int]:
    if "/" in device:
        raise ValueError(f"this case splits a GPU itself: give a whole one, not {device}")
    return native.partition_bounds(device)


def quartered(device: str) -> str:
    if not (bounds := bounds_of(device)):
        return ",".join([device] * NUM_MEMBERS)
    even = np.linspace(0, bounds[-1], NUM_MEMBERS + 1)
    cuts = sorted({bounds[np.abs(np.array(bounds) - at).argmin()] for at in even})
    return ",".join(f"{device}/{first}-{end - 1}" for first, end in itertools.pairwise(cuts))


def sharded(setting: Setting) -> Result:
    mesh = setting.device if "," in setting.device else quartered(setting.device)
    whole = mesh.split(",")[0].partition("/")[0]
    subject, model, parameters = relay_problem(setting, 0.001)
    if "host" in mesh:
        parameters = {"precision": "single"} | parameters
    one, several = (Decoder(model, "relay_bp", each, **parameters) for each in (whole, mesh))
    shots = shots_for(one, model, setting.seconds, setting.seed, whole)
    expected = one(shots, 1)
    result = Result(subject, SHARDED_COLUMNS)
    rate_of_one = None
    for device, decoder in [(whole, one), (mesh, several)]:
        given = decoder(shots, 1)
        differs = (given.predictions != expected.predictions).any(axis=1)
        differs |= (given.status != expected.status) | (given.iterations != expected.iterations)
        rate = measure(device, decoder, shots, setting.seconds).rate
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
    given_to = np.array(several.block.shots_by_member())
    result.notes.append("Shares: " + ", ".join(f"{x:.0%}" for x in given_to / given_to.sum()))
    return result


@contextmanager
def bulk_decoding(setting: Setting, device: str, notes: list[str]) -> Iterator[None]:
    """Keeps the device as busy as it can."""
    _, model, parameters = relay_problem(setting, 0.001)
    sampler = qec.model_sampler(model, seed=setting.seed, device=device)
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


def isolation(setting: Setting) -> Result:
    device = setting.device
    columns = {key: column for key, column in TRIP_COLUMNS.items() if "floor" not in key}
    columns["p99_over_floor"] = ("p99 / idle", "{:.2f}")
    result = Result("40-byte echoes from a resident kernel, over shm", columns)
    places = [(device, device)]
    if bounds := bounds_of(device):
        places.insert(0, (f"{device}/0-{bounds[1] - 1}", f"{device}/{bounds[1]}-{bounds[-1] - 1}"))
    for ring, bulk in places:
        on_ring = replace(setting, device=ring)
        idle = echoes(on_ring, "shm", on_host=False)
        with bulk_decoding(setting, bulk, result.notes):
            loaded = echoes(on_ring, "shm", on_host=False)
        add_rows(result, {f"on {ring}, idle": idle, f"beside bulk decoding on {bulk}": loaded})
    return result
