"""One flowgraph over two processes: one samples, the other decodes, and gr-zeromq joins them.

    python3 two_processes.py                      # both, on this machine
    python3 two_processes.py sample [HOST]        # prints the two addresses to give to
    python3 two_processes.py decode ADDRESS ADDRESS

The sampler binds loopback unless it is given a HOST. gr-zeromq does not authenticate.
"""

import contextlib
import subprocess
import sys

from gnuradio import gr, qec, zeromq

MODEL = qec.model.from_circuit(qec.circuit.builtin("surface", distance=5, p=0.003))
SIZES = MODEL.detector_bytes, MODEL.observable_bytes
NUM_SHOTS = 200_000
# The number of messages that a socket may hold. With one reader, a full socket makes the sampler
# wait, so nothing is lost.
BACKLOG = 4


def sample(host: str = "127.0.0.1") -> None:
    """Samples until it is stopped. A ZeroMQ stream has no end, so the reader counts the shots."""
    sampler, flowgraph = qec.model_sampler(MODEL, seed=1), gr.top_block()
    sinks = [zeromq.push_sink(1, size, f"tcp://{host}:*", hwm=BACKLOG) for size in SIZES]
    for port, sink in enumerate(sinks):
        flowgraph.connect((sampler, port), sink)
    print("sampling at", *(sink.last_endpoint() for sink in sinks), flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        qec.run(flowgraph)


def decode(*addresses: str) -> None:
    """Decodes NUM_SHOTS shots from the addresses of the detectors and of the true observables."""
    detectors, truth = (
        zeromq.pull_source(1, size, address, hwm=BACKLOG)
        for size, address in zip(SIZES, addresses, strict=True)
    )
    decoder = qec.decoder(MODEL, outputs=["observables", "status"])
    counter, flowgraph = qec.error_counter(MODEL.num_observables), gr.top_block()
    flowgraph.connect(detectors, qec.head(SIZES[0], NUM_SHOTS), decoder, counter)
    flowgraph.connect(truth, qec.head(SIZES[1], NUM_SHOTS), (counter, 1))
    flowgraph.connect((decoder, 1), (counter, 2))
    qec.run(flowgraph)
    print(counter.counts())


def both() -> None:
    """Runs the sampler in a child process, and the decoder in this one."""
    command = [sys.executable, __file__, "sample"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as sampler:
        try:
            line = next(line for line in sampler.stdout or () if line.startswith("sampling at"))
            decode(*line.split()[2:])
        finally:
            sampler.terminate()


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            both()
        case ["sample", *host] if len(host) <= 1:
            sample(*host)
        case ["decode", detectors, truth]:
            decode(detectors, truth)
        case _:
            sys.exit(__doc__)
