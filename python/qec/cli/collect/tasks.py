"""What is to be sampled, under the ids and metadata that sinter gives it."""

import argparse
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sinter
import stim

from ... import qec_python as native
from ..._sinter import sinter_name
from ..arguments import decoder_parameters, load_circuit


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs, which may have none of our files."""

    text: str
    is_circuit: bool
    name: str
    parameters: tuple[tuple[str, str], ...]
    device: str

    def model(self) -> native.model:
        if self.is_circuit:
            return native.model.from_circuit(native.circuit.from_text(self.text))
        return native.model.from_dem_text(self.text)


@dataclass
class Task:
    source: str
    recipe: Recipe
    # With no shots.
    identity: sinter.TaskStats


def error_model_of(circuit: stim.Circuit) -> stim.DetectorErrorModel:
    """sinter's ids hash this text: decomposed where that works, and else whole."""
    options = {"approximate_disjoint_errors": True}
    for attempt in ({"decompose_errors": True}, {}):
        try:
            return circuit.detector_error_model(**options, **attempt)
        except ValueError:
            pass
    return circuit.detector_error_model(**options, flatten_loops=True)


def named_values(source: str) -> dict[str, Any]:
    """From a file called d=5,p=0.001.stim, or from the options of a built-in circuit."""
    if os.path.exists(source):
        return dict(sinter.comma_separated_key_values(source))
    code, _, options = source.partition(":")
    return dict(sinter.comma_separated_key_values(f"code={code},{options}".strip(",") + ".stim"))


def metadata_of(expression: str | None, source: str, circuit: stim.Circuit) -> Any:
    try:
        if expression in (None, "auto"):
            return named_values(source)
        value = eval(str(expression), {"sinter": sinter, "path": source, "circuit": circuit})
        json.dumps(value, sort_keys=True)
        return value
    except Exception as error:
        if expression is None:
            return {"path": source}
        raise ValueError(f"--metadata_func fails on '{source}': {error!r}") from None


def sources_of(args: argparse.Namespace) -> Iterator[tuple[str, str, bool]]:
    """Our own readers go first, for their messages and for what editors add to a file."""
    for spec in args.circuits:
        yield spec, load_circuit(spec).text(), True
    for path in args.dems:
        native.model.from_dem_file(path)
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            yield path, file.read(), False


def tasks_of(args: argparse.Namespace) -> list[Task]:
    parameters = tuple(sorted(decoder_parameters(args.decoder_arg).items()))
    suffix = "(" + ",".join(map("=".join, parameters)) + ")" if parameters else ""
    # Only its workers know what a cluster has.
    device = native.device_name(args.device) if args.scheduler is None else args.device
    is_on_gpu = device == "auto" or "cuda" in device
    tasks: dict[str, Task] = {}
    for source, text, is_circuit in sources_of(args):
        model = Recipe(text, is_circuit, "", (), "").model()
        if model.num_detectors == 0 or model.num_observables == 0:
            raise ValueError(f"'{source}' needs detectors and observables, or no shot can fail")
        circuit = stim.Circuit(text if is_circuit else "")
        metadata = metadata_of(args.metadata_func, source, circuit)
        try:
            dem = error_model_of(circuit) if is_circuit else stim.DetectorErrorModel(text)
        except ValueError as error:
            raise ValueError(f"'{source}' has no error model: {error}") from None
        for asked in args.decoders:
            name = native.decoder_for(model, asked, dict(parameters), is_on_gpu)
            label = sinter_name(name, samples=True) + suffix
            strong_id = sinter.Task(
                circuit=circuit,
                detector_error_model=dem,
                decoder=label,
                json_metadata=metadata,
                skip_validation=True,
            ).strong_id()
            identity = sinter.TaskStats(strong_id=strong_id, decoder=label, json_metadata=metadata)
            recipe = Recipe(text, is_circuit, name, parameters, args.device)
            tasks.setdefault(strong_id, Task(source, recipe, identity))
    return list(tasks.values())
