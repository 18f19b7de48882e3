"""Helpers that run small flowgraphs and commands. Arrays have a row of 0s and 1s for each shot."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, qec

ROOT = Path(__file__).resolve().parent.parent
# The decoder that "auto" chooses for a matchable model on this machine.
MATCHER = "pymatching" if qec.qec_python.why_no_gpu() else "matching"


def pack(bits):
    """Packs rows of bits as Stim's b8. A row of no bits takes one byte, as a stream item does."""
    packed = np.packbits(np.asarray(bits, np.uint8), axis=1, bitorder="little")
    return packed if packed.shape[1] else np.zeros((len(packed), 1), np.uint8)


def unpack(packed, width):
    return np.unpackbits(packed, axis=1, count=width, bitorder="little")


def run_block(block, inputs=(), num_outputs=1):
    """Feeds `block` an array of items on each input, and returns its first outputs as bytes."""
    flowgraph = gr.top_block()
    sizes = [block.output_signature().sizeof_stream_item(port) for port in range(num_outputs)]
    with tempfile.TemporaryDirectory() as folder:
        for port, items in enumerate(inputs):
            items.tofile(path := Path(folder, f"in{port}"))
            flowgraph.connect(qec.shot_file_source(path, 8 * items.shape[1]), (block, port))
        paths = [Path(folder, f"out{port}") for port in range(num_outputs)]
        for port, (path, size) in enumerate(zip(paths, sizes, strict=True)):
            flowgraph.connect((block, port), qec.shot_file_sink(path, 8 * size, format="b8"))
        qec.run(flowgraph)
        return [
            np.fromfile(path, np.uint8).reshape(-1, size)
            for path, size in zip(paths, sizes, strict=True)
        ]


def run_tagged(stages, extra=()):
    """Sends 1 to 60,000 as int32 through a chain of blocks, with a tag on every thousandth item.

    A tag holds its item's value. `extra` lists further connections. Returns the values that arrive,
    and each tag's value by its offset.
    """
    tags = [
        gr.tag_utils.python_to_tag((at, pmt.intern("value"), pmt.from_long(at + 1), pmt.PMT_F))
        for at in range(0, 60_000, 1000)
    ]
    sink, flowgraph = blocks.vector_sink_i(), gr.top_block()
    flowgraph.connect(blocks.vector_source_i(range(1, 60_001), tags=tags), *stages, sink)
    for wire in extra:
        flowgraph.connect(*wire)
    qec.run(flowgraph)
    return sink.data(), {tag.offset: pmt.to_long(tag.value) for tag in sink.tags()}


def sample(model, num_shots, seed=1, device="auto"):
    """Returns sampled detectors and true observables."""
    sampler = qec.model_sampler(model, num_shots=num_shots, seed=seed, device=device)
    detectors, truth = run_block(sampler, num_outputs=2)
    return unpack(detectors, model.num_detectors), unpack(truth, model.num_observables)


def decode(model, shots, name="auto", **options):
    """Decodes shots with the decoder block.

    `model` may be a model's text. The result has observables, status, weight, method and, for
    belief propagation, iterations.
    """
    if isinstance(model, str):
        model = qec.model.from_dem_text(model)
    outputs = ["observables", "status", "weight"] + ["iterations"] * (
        name in ("relay_bp", "bp_osd", "nv-qldpc-decoder")
    )
    decoder = qec.decoder(model, name, outputs=outputs, **options)
    observables, status, weight, *iterations = run_block(decoder, [pack(shots)], len(outputs))
    return SimpleNamespace(
        observables=unpack(observables, model.num_observables),
        status=status[:, 0],
        weight=weight.view(np.float64)[:, 0],
        iterations=iterations[0].view(np.uint32)[:, 0] if iterations else None,
        method=decoder.method(),
    )


def assert_same_rate(first, second):
    """Asserts that two of sinter's counts have the same error rate, within five deviations."""
    assert min(first.errors, second.errors) > 100
    spread = sum(each.errors / each.shots**2 for each in (first, second)) ** 0.5
    assert abs(first.errors / first.shots - second.errors / second.shots) < 5 * spread


def gr_qec(*arguments, stdin=b"", **options):
    """Runs the gr-qec command. The result's stdout is bytes, and its stderr is text."""
    command = ["gr-qec", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=240, **options)
    done.stderr = done.stderr.decode()
    return done


def decode_summary(*arguments):
    """Runs `gr-qec decode`, and returns its JSON summary."""
    done = gr_qec("decode", "--json", "--out", "/dev/null", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stderr)


def output_of(folder, *command):
    """Runs a tool in `folder`, asserts that it succeeds, and returns all that it printed."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def fuzz(folder, sources, flags, options):
    """Builds the sources with libFuzzer, and returns the output of a seeded run."""
    flags = ["-std=c++20", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover", *flags]
    sources = [ROOT / source for source in sources]
    output_of(folder, "clang++", f"-I{ROOT}/include", f"-I{ROOT}/lib", *sources, *flags)
    # The sanitizer's runtime cannot start under the widest address randomisation.
    can_fix_layout = subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0
    launcher = ["setarch", "-R"] * can_fix_layout
    # A process inherits its parent's peak memory, so only the size of an allocation is limited.
    memory = ["-rss_limit_mb=0", "-malloc_limit_mb=2048"]
    options = ["-seed=1", "-len_control=0", "-detect_leaks=0", *memory, *options]
    return output_of(folder, *launcher, folder / "a.out", *options)
