"""What the runs of a flowgraph's soak recorded, and where two of them differ."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Edge:
    """What one output carried in a run. `kind` is its block's name, such as "decoder"."""

    alias: str
    kind: str
    port: int
    item_bytes: int
    items: bytes

    @property
    def num_items(self) -> int:
        return len(self.items) // self.item_bytes

    @property
    def holds_times(self) -> bool:
        """Whether the items are measured times, which no two runs have alike."""
        return self.kind == "ring_tap" or (self.kind, self.port) == ("remote_decoder", 2)


@dataclass
class Run:
    """What one run of the flowgraph recorded.

    Attributes:
        edges: The edges, in an order that is the same in every run.
        inputs: For each block's alias, the alias and the port of each output that it reads.
        labels: For a block that is an attribute of the top block, that name by its alias.
        is_starved: Whether the run stalled because its rings were made too small.
        has_ended: Whether the flowgraph came to its own end, and was not stopped.
        with_unread_input: If it has ended, the aliases of the blocks that left items unread.
    """

    edges: list[Edge]
    inputs: dict[str, list[tuple[str, int]]]
    labels: dict[str, str]
    is_starved: bool
    has_ended: bool
    with_unread_input: set[str]

    @property
    def has_fixed_lengths(self) -> bool:
        """Whether every run must have edges of this run's lengths.

        A block that ends early, as `head` does, stops the blocks before it at no fixed item.
        """
        return self.has_ended and not self.with_unread_input

    def label(self, alias: str) -> str:
        return self.labels.get(alias, alias)

    def upstream_of(self, edge: Edge) -> set[tuple[str, int]]:
        """Returns every output from which streams lead to the edge's block."""
        found: set[tuple[str, int]] = set()
        to_visit = [edge.alias]
        while to_visit:
            new = set(self.inputs.get(to_visit.pop(), ())) - found
            found |= new
            to_visit += [alias for alias, _ in new]
        return found

    def comparable_edges(self) -> list[int]:
        """Returns the indices of the edges that do not depend on measured times."""
        timed = {(edge.alias, edge.port) for edge in self.edges if edge.holds_times}
        return [
            index
            for index, edge in enumerate(self.edges)
            if not edge.holds_times and not (timed and timed & self.upstream_of(edge))
        ]


def _first_difference(expected: Edge, found: Edge) -> int | None:
    """Returns the first item that both records have, and that differs between them."""
    size = min(len(expected.items), len(found.items))
    left, right = (np.frombuffer(edge.items, np.uint8, size) for edge in (expected, found))
    differs = left != right
    return int(differs.argmax()) // expected.item_bytes if differs.any() else None


def _first_missing(expected: Edge, found: Edge, has_ended: bool) -> int | None:
    """Returns the first item that only one of two edges has, of which `expected` is complete."""
    is_short = has_ended and found.num_items < expected.num_items
    is_long = found.num_items > expected.num_items
    return min(found.num_items, expected.num_items) if is_short or is_long else None


def describe_difference(reference: Run, run: Run, compares_lengths: bool = False) -> str | None:
    """Names an item that differs between two runs, on an edge whose block had the same input.

    With `compares_lengths`, an item that only one of them has also differs.
    """
    shapes = [[(e.kind, e.port, e.item_bytes) for e in each.edges] for each in (reference, run)]
    if shapes[0] != shapes[1]:
        raise RuntimeError("the flowgraph is not repeatable: build() gave different flowgraphs")
    comparable = reference.comparable_edges()
    differing = {}
    for index in comparable:
        edge = reference.edges[index]
        if (item := _first_difference(edge, run.edges[index])) is not None:
            differing[edge.alias, edge.port] = edge, item
    if compares_lengths and not differing:
        for index in comparable:
            edge = reference.edges[index]
            if (item := _first_missing(edge, run.edges[index], run.has_ended)) is not None:
                differing[edge.alias, edge.port] = edge, item
        # The last block that left input unread has ended early, and so cut short those before it.
        for index in comparable:
            if run.edges[index].alias in run.with_unread_input:
                for key in reference.upstream_of(reference.edges[index]):
                    differing.pop(key, None)
    for edge, item in differing.values():
        if not differing.keys() & reference.upstream_of(edge):
            return f"item {item} of output {edge.port} of {reference.label(edge.alias)}"
    return None
