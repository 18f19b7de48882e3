"""Lists the tasks of `gr-qec collect`: one for each circuit or model, and each decoder.

Tasks get the ids and metadata that sinter would give them, so either tool can resume the other's
file.
"""

import argparse
import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import sinter
import stim

from ... import _native as native
from ..._postselection import Postselection, mask_array
from ..._sinter import sinter_name
from ..arguments import chosen_parameters, load_circuit
from ..messages import warn
from .postselection import postselection_of


@dataclass(frozen=True)
class TaskSpec:
    """All that a worker needs to run a task. It holds no paths, as a worker may lack our files.

    Attributes:
        text: The circuit or the error model, in Stim's format.
        is_circuit: Which of the two it is.
        name: The decoder's name.
        parameters: The decoder's parameters, as sorted pairs so that the spec can be hashed.
        device: The value of --device, which each worker resolves for itself.
        postselection: Which shots are discarded.
        sampler: What samples a circuit, as `Experiment` takes it.
    """

    text: str
    is_circuit: bool
    name: str
    parameters: tuple[tuple[str, str], ...]
    device: str
    postselection: Postselection = field(default_factory=Postselection)
    sampler: str = "native"

    def model(self) -> native.model:
        if self.is_circuit:
            return native.model.from_circuit(native.circuit.from_text(self.text))
        return native.model.from_dem_text(self.text)


@dataclass
class Task:
    """One circuit or model, with one decoder.

    Attributes:
        source: The path or the built-in circuit that the user named.
        spec: What a worker needs.
        identity: A row of no shots, which has the task's strong id, decoder label and metadata.
        id_with_label: Gives the strong id that the task would have with another decoder label.
        num_observables: The number of observables in a shot.
        predecessor: The same task with the decoder that "auto" was in release 0.1, if that differs.
    """

    source: str
    spec: TaskSpec
    identity: sinter.TaskStats
    id_with_label: Callable[[str], str]
    num_observables: int
    predecessor: "Task | None" = None

    def has_row_among(self, rows: Collection[sinter.TaskStats]) -> bool:
        """Returns whether any of the rows is this task's."""
        own_id = self.identity.strong_id
        return any(row.strong_id == own_id or self.has_row_with_threads(row) for row in rows)

    def has_row_with_threads(self, row: sinter.TaskStats) -> bool:
        """Returns whether a row is this task's, but has `threads` in its label as 0.1 wrote it."""
        threads = re.search(r"[(,]threads=([^,)]*)", row.decoder)
        if not threads or row.json_metadata != json.loads(json.dumps(self.identity.json_metadata)):
            return False
        settings = dict(self.spec.parameters) | self.spec.postselection.labelled
        label = label_of(self.spec.name, settings | {"threads": threads[1]})
        return bool(row.decoder == label and row.strong_id == self.id_with_label(label))


def label_of(name: str, parameters: dict[str, str], *, samples: bool = True) -> str:
    """Returns a decoder's name in the CSV, which lists those parameters."""
    listed = ",".join(map("=".join, sorted(parameters.items())))
    return sinter_name(name, samples=samples) + (f"({listed})" if listed else "")


def strong_id_of(
    circuit: stim.Circuit,
    dem: stim.DetectorErrorModel,
    metadata: Any,
    postselection: Postselection,
    label: str,
) -> str:
    """Returns sinter's hash of all that defines a task."""
    task = sinter.Task(
        circuit=circuit,
        detector_error_model=dem,
        decoder=label,
        json_metadata=metadata,
        postselection_mask=mask_array(postselection.detectors),
        postselected_observables_mask=mask_array(postselection.observables),
        skip_validation=True,
    )
    return str(task.strong_id())


def sampler_of(args: argparse.Namespace) -> str:
    """Returns the sampler that --sampler and --seed ask for. Ours is exact for every task."""
    if args.sampler == "stim" and args.dems:
        raise ValueError("--sampler stim is for --circuits, and not for --dems")
    if args.sampler is None and args.seed is not None:
        return "seeded"
    return "stim" if args.sampler == "stim" else "native"


def error_model_of(circuit: stim.Circuit) -> stim.DetectorErrorModel:
    """Returns the error model that sinter would derive, whose text its ids hash.

    It is decomposed where that works.
    """
    options = {"approximate_disjoint_errors": True}
    for attempt in ({"decompose_errors": True}, {}):
        try:
            return circuit.detector_error_model(**options, **attempt)
        except ValueError:
            pass
    return circuit.detector_error_model(**options, flatten_loops=True)


def named_values(source: str) -> dict[str, Any]:
    """Parses metadata from a file name like d=5,p=0.001.stim, or a built-in circuit's options."""
    if os.path.exists(source):
        return dict(sinter.comma_separated_key_values(source))
    code, _, options = source.partition(":")
    return dict(sinter.comma_separated_key_values(f"code={code},{options}".strip(",") + ".stim"))


def metadata_of(expression: str | None, source: str, circuit: stim.Circuit) -> Any:
    """Evaluates --metadata_func for one source.

    Without that flag, a name that cannot be parsed gives {"path": source}.
    """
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
    """Yields the name, the text and whether it is a circuit, for each input."""
    for source in args.circuits:
        yield source, load_circuit(source).text(), True
    for path in args.dems:
        yield path, native.read_text(path), False


def make_task(
    source: str,
    spec: TaskSpec,
    metadata: Any,
    id_with_label: Callable[[str], str],
    num_observables: int,
) -> Task:
    """Returns the task, with the label and the id that its decoder gives it."""
    # The number of threads changes no result, so a sweep may resume with another.
    parameters = {key: value for key, value in spec.parameters if key != "threads"}
    label = label_of(spec.name, parameters | spec.postselection.labelled)
    identity = sinter.TaskStats(
        strong_id=id_with_label(label), decoder=label, json_metadata=metadata
    )
    return Task(source, spec, identity, id_with_label, num_observables)


def with_decoders_of_rows(tasks: list[Task], rows: Collection[sinter.TaskStats]) -> list[Task]:
    """Replaces each task that has no rows by a predecessor that has, so that its sweep goes on."""
    resumed = []
    for task in tasks:
        kept = task
        if (
            task.predecessor
            and task.predecessor.has_row_among(rows)
            and not task.has_row_among(rows)
        ):
            kept = task.predecessor
            warn(
                f"'{task.source}' goes on with {kept.spec.name}, the decoder of its rows, although "
                f"auto now chooses {task.spec.name}: name that decoder to start rows for it"
            )
        resumed.append(kept)
    return resumed


def tasks_of(args: argparse.Namespace) -> list[Task]:
    """Returns the tasks that the flags ask for, without duplicates."""
    parameters = chosen_parameters(args)
    # Only a cluster's workers know which devices they have.
    device = native.device_name(args.device) if args.scheduler is None else args.device
    is_on_gpu = device == "auto" or "cuda" in device
    tasks: dict[str, Task] = {}
    for source, text, is_circuit in sources_of(args):
        # Our parser sees the text before Stim's, because its errors name the line.
        try:
            model = TaskSpec(text, is_circuit, "", (), "").model()
        except ValueError as error:
            raise ValueError(f"'{source}': {error}") from None
        if model.num_detectors == 0 or model.num_observables == 0:
            raise ValueError(f"'{source}' needs detectors and observables, or no shot can fail")
        circuit = stim.Circuit(text if is_circuit else "")
        metadata = metadata_of(args.metadata_func, source, circuit)
        try:
            dem = error_model_of(circuit) if is_circuit else stim.DetectorErrorModel(text)
        except ValueError as error:
            raise ValueError(f"'{source}' has no error model: {error}") from None
        try:
            postselection = postselection_of(args, dem, metadata)
        except ValueError as error:
            raise ValueError(f"'{source}': {error}") from None
        id_with_label = partial(strong_id_of, circuit, dem, metadata, postselection)
        outputs = postselection.outputs
        for requested_name in args.decoders:
            name = native.decoder_for(model, requested_name, parameters, is_on_gpu, outputs)
            added = native.added_parameters(model, requested_name, parameters, outputs)
            given = TaskSpec(
                text,
                is_circuit,
                name,
                tuple(sorted(parameters.items())),
                args.device,
                postselection,
                sampler_of(args),
            )
            spec = replace(given, parameters=tuple(sorted((parameters | added).items())))
            task = make_task(source, spec, metadata, id_with_label, model.num_observables)
            if requested_name == "auto" and "effort" not in parameters and "gap" not in outputs:
                former = native.former_automatic_decoder(model, parameters, is_on_gpu)
                # A decoder that is also named has a task of its own, which its rows belong to.
                if former not in (name, *args.decoders):
                    spec = replace(given, name=former)
                    task.predecessor = make_task(
                        source, spec, metadata, id_with_label, model.num_observables
                    )
            tasks.setdefault(task.identity.strong_id, task)
    return list(tasks.values())
