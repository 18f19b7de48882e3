"""Feed-forward: a client acts on the result of a lattice-surgery merge while the shot goes on.

    python3 lattice_surgery.py [--shots N] [--distance D] [--noise P]

Two surface-code patches start in logical states that the client does not know. A merge measures
the parity of their Z operators. The client sends each round to a decoding server, and asks for that
logical measurement until it is released. If the parity is odd, it applies a logical X to the second
patch, so that both patches end in the same state. Stim stands in for the quantum processor.
"""

import argparse
import contextlib
import itertools
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import stim
from gnuradio import qec

# A data qubit has whole coordinates. A check lies between four of them, and is named by the corner
# with the lowest coordinates.
Point = tuple[int, int]
# The order in which a check meets its data qubits, so that no hook error shortens the distance.
CORNERS = {"X": [(0, 0), (0, 1), (1, 0), (1, 1)], "Z": [(0, 0), (1, 0), (0, 1), (1, 1)]}
# Observable 0 is the merge's result. Observables 1 and 2 are the patches' final readouts.
MERGE, FIRST_PATCH = 0, 1
CONFIG = "decoders: [{id: 0, type: matching, circuit: surgery.stim, windows: {step: 2}}]"


def basis_of(check: Point) -> str:
    return "ZX"[sum(check) % 2]


class Surgery:
    """Builds the experiment, in which a column of data qubits, the seam, lies between the patches.

    Attributes:
        rounds: A circuit for each round. The last one reads out the data qubits.
        num_rounds_to_split: The number of rounds after which the patches are apart again.
    """

    def __init__(self, distance: int, noise: float) -> None:
        self.distance, self.noise = distance, noise
        self.rounds = [stim.Circuit()]
        self.num_measurements = 0
        # For each check, the measurements whose parity its next result should have, if any do.
        self.expected: dict[Point, list[int]] = {}
        self.patches = [range(distance), range(distance + 1, 2 * distance + 1)]
        apart = self.checks_of(self.patches[0]) | self.checks_of(self.patches[1])
        merged = self.checks_of(range(2 * distance + 1))
        data = self.data_of(self.patches[0]) + self.data_of(self.patches[1])
        seam = self.data_of(range(distance, distance + 1))

        self.prepare(data, "Z")
        self.expected = {check: [] for check in apart if basis_of(check) == "Z"}
        for _ in range(distance):
            self.measure_checks(apart)
        # The product of the new Z checks is that of the two logical Z operators.
        self.prepare(seam, "X")
        self.measure_checks(merged)
        new_results = [self.expected[check][0] for check in merged if check not in apart]
        self.rounds[-2].append("OBSERVABLE_INCLUDE", self.records(new_results), MERGE)
        for _ in range(distance - 1):
            self.measure_checks(merged)
        results = self.measure(seam, "X")
        for check in apart:
            self.expected[check] += [results[point] for point in merged[check] if point in results]
        self.num_rounds_to_split = len(self.rounds)
        for _ in range(3 * distance):
            self.measure_checks(apart)
        self.read_out(data, apart)

    def data_of(self, columns: range) -> list[Point]:
        return list(itertools.product(columns, range(self.distance)))

    def checks_of(self, columns: range) -> dict[Point, list[Point]]:
        """Returns the data qubits of each check of the patch in those columns."""
        data, checks = set(self.data_of(columns)), {}
        for x, y in itertools.product(
            range(columns[0] - 1, columns.stop), range(-1, self.distance)
        ):
            support = [(x + i, y + j) for i, j in CORNERS["X"] if (x + i, y + j) in data]
            edge_basis = "Z" if y in (-1, self.distance - 1) else "X"
            if len(support) == 4 or (len(support) == 2 and basis_of((x, y)) == edge_basis):
                checks[x, y] = support
        return checks

    def qubit(self, point: Point, is_check: bool = False) -> int:
        return 2 * ((point[0] + 1) * (self.distance + 1) + point[1] + 1) + is_check

    def records(self, measurements: list[int]) -> list[stim.GateTarget]:
        return [stim.target_rec(index - self.num_measurements) for index in measurements]

    def prepare(self, points: list[Point], basis: str, are_checks: bool = False) -> None:
        qubits = [self.qubit(point, are_checks) for point in points]
        self.rounds[-1].append("R" + basis, qubits)
        self.rounds[-1].append("X_ERROR" if basis == "Z" else "Z_ERROR", qubits, self.noise)

    def measure(
        self, points: list[Point], basis: str, are_checks: bool = False
    ) -> dict[Point, int]:
        """Measures those qubits, and returns the index of each one's result."""
        self.rounds[-1].append("M" + basis, [self.qubit(p, are_checks) for p in points], self.noise)
        self.num_measurements += len(points)
        return dict(zip(points, itertools.count(self.num_measurements - len(points))))

    def measure_checks(self, checks: dict[Point, list[Point]]) -> None:
        """Adds one round of those checks, with its detectors."""
        circuit = self.rounds[-1]
        results: dict[Point, int] = {}
        by_basis = {basis: [c for c in checks if basis_of(c) == basis] for basis in CORNERS}
        data = sorted({self.qubit(point) for support in checks.values() for point in support})
        circuit.append("DEPOLARIZE1", data, self.noise)
        for basis, group in by_basis.items():
            self.prepare(group, basis, are_checks=True)
        for layer in range(4):
            pairs = []
            for (x, y), support in checks.items():
                i, j = CORNERS[basis_of((x, y))][layer]
                if (x + i, y + j) in support:
                    pair = [self.qubit((x, y), is_check=True), self.qubit((x + i, y + j))]
                    pairs += pair if basis_of((x, y)) == "X" else pair[::-1]
            circuit.append("CX", pairs)
            circuit.append("DEPOLARIZE2", pairs, self.noise)
        for basis, group in by_basis.items():
            results |= self.measure(group, basis, are_checks=True)
        for check, result in results.items():
            if check in self.expected:
                circuit.append("DETECTOR", self.records([result, *self.expected[check]]))
        self.expected = {check: [result] for check, result in results.items()}
        self.rounds.append(stim.Circuit())

    def read_out(self, data: list[Point], checks: dict[Point, list[Point]]) -> None:
        results = self.measure(data, "Z")
        for check, support in checks.items():
            if basis_of(check) == "Z":
                parity = [results[point] for point in support] + self.expected[check]
                self.rounds[-1].append("DETECTOR", self.records(parity))
        for observable, columns in enumerate(self.patches, FIRST_PATCH):
            column = [results[point] for point in self.data_of(columns[:1])]
            self.rounds[-1].append("OBSERVABLE_INCLUDE", self.records(column), observable)

    def logical_x(self, patch: int) -> list[int]:
        """Returns the qubits whose X operators make up a patch's logical one."""
        return [self.qubit((x, 0)) for x in self.patches[patch]]

    def circuit(self) -> stim.Circuit:
        return sum(self.rounds, stim.Circuit())


@contextlib.contextmanager
def serving(circuit: stim.Circuit) -> Iterator[str]:
    """Runs a decoding server for the circuit, and yields its endpoint."""
    with tempfile.TemporaryDirectory() as folder:
        circuit.to_file(Path(folder, "surgery.stim"))
        Path(folder, "server.yaml").write_text(CONFIG)
        command = ["decoding_server", f"--config={folder}/server.yaml", "--timeout=0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                ready = next(line for line in server.stdout or () if "READY" in line)
                yield ready.split()[1].removeprefix("port=")
            finally:
                server.terminate()


def run_shot(
    surgery: Surgery, client: qec.decoder_client, states: list[int], seed: int
) -> tuple[int, int, bool, list[bool]]:
    """Runs one shot from those logical states.

    Returns the merge's result, the number of rounds that had been sent when it came, whether the
    patches agreed at the end, and all measurements.
    """
    processor = stim.TableauSimulator(seed=seed)
    parity, arrival, num_sent = None, 0, 0
    for count, circuit in enumerate(surgery.rounds, 1):
        processor.do(circuit)
        client.enqueue(0, processor.current_measurement_record()[num_sent:])
        num_sent += circuit.num_measurements
        if count == 1:
            for patch in np.flatnonzero(states):
                processor.x(*surgery.logical_x(int(patch)))
        if parity is None and count >= surgery.num_rounds_to_split:
            released = client.get_logical_measurements(0, MERGE, 1)
            if released is not None:
                parity, arrival = int(released[0]), count
                processor.x(*surgery.logical_x(1) * parity)
    readouts = client.get_logical_measurements(0, FIRST_PATCH, 2, reset=True)
    assert parity is not None
    assert readouts is not None
    return parity, arrival, readouts[0] == readouts[1], processor.current_measurement_record()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shots", type=int, default=1000)
    parser.add_argument("--distance", type=int, default=3, choices=range(3, 16, 2))
    parser.add_argument("--noise", type=float, default=0.003)
    args = parser.parse_args()
    surgery = Surgery(args.distance, args.noise)
    circuit = surgery.circuit()
    states = np.random.default_rng(1).integers(2, size=(args.shots, 2))
    parities, arrivals, agreements = np.zeros((3, args.shots), int)
    measurements = np.zeros((args.shots, circuit.num_measurements), bool)
    with serving(circuit) as endpoint:
        client = qec.decoder_client(endpoint)
        for shot in range(args.shots):
            outcome = run_shot(surgery, client, states[shot], seed=shot)
            parities[shot], arrivals[shot], agreements[shot], measurements[shot] = outcome

    # For comparison, decode the same measurements as whole shots, after the fact.
    converter = circuit.compile_m2d_converter()
    detectors, raw = converter.convert(measurements=measurements, separate_observables=True)
    model = qec.model.from_circuit(qec.circuit.from_text(str(circuit)))
    flips = qec.Decoder(model, "matching", device="host").decode_batch(detectors)
    truth = states[:, 0] ^ states[:, 1]
    print(f"The merge's result came after {arrivals.max()} of {len(surgery.rounds)} rounds.")
    print(f"It was wrong in {(parities != truth).sum()} of {args.shots} shots.")
    print(f"Whole-shot decoding is wrong in {((raw ^ flips)[:, MERGE] != truth).sum()}.")
    print(f"The patches began equal in {(truth == 0).sum()}, and ended so in {agreements.sum()}.")


if __name__ == "__main__":
    main()
