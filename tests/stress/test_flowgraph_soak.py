"""Tests that qec.soak passes sound flowgraphs, and names the block that breaks a rule of a call."""

import ctypes
import itertools
import threading
import time

import numpy as np
import pytest
from gnuradio import blocks, gr, qec

DATA = np.random.default_rng(0).integers(1, 2**31, 200_000, np.int32)


def at_address(block, address, count):
    """Returns an array of int32 at an address, as a C++ block would have it."""
    if block.xp is np:
        return np.ctypeslib.as_array((ctypes.c_int32 * count).from_address(address))
    cuda = block.xp.cuda
    memory = cuda.MemoryPointer(cuda.UnownedMemory(address, 4 * count, None), 0)
    return block.xp.ndarray(count, np.int32, memory)


def address_of(array):
    return array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr


def is_sound(block, given, out):
    out[:] = given


def reads_past_its_input(block, given, out):
    out[:] = at_address(block, address_of(given) + 4, len(given))


def keeps_a_view(block, given, out):
    out[:] = given
    out[1:] += given[:-1]
    out[:1] += getattr(block, "last", 0)
    block.last = given[-1:]


def keeps_a_pointer(block, given, out):
    out[:] = given
    out[1:] += given[:-1]
    if hasattr(block, "last"):
        out[:1] += at_address(block, block.last, 1)
    block.last = address_of(given[-1:])


def uses_an_unsynchronised_stream(block, given, out):
    if block.xp is not np:
        with block.xp.cuda.Stream(non_blocking=True):
            out[:] = given
        return
    # On the host, a thread is the stream.
    copy = (address_of(out), address_of(given), out.nbytes)
    block.threads.append(threading.Thread(target=lambda: (time.sleep(1e-4), ctypes.memmove(*copy))))
    block.threads[-1].start()


def writes_to_its_input(block, given, out):
    out[:] = given
    if 0 <= (index := 777 - block.nitems_read(0)) < len(given):
        given[index] = 0


def writes_past_its_output(block, given, out):
    out[:] = given
    at_address(block, address_of(out), len(out) + 1)[-1] = 12345


def leaves_output_unwritten(block, given, out):
    index = 777 - block.nitems_read(0)
    if 0 <= index < len(out):
        out[:index], out[index + 1 :] = given[:index], given[index + 1 :]
    else:
        out[:] = given


class suspect(qec.gpu_sync_block):
    def __init__(self, behaviour, device):
        super().__init__("suspect", [np.int32], [np.int32], device=device)
        self.behaviour, self.threads = behaviour, []

    def stop(self):
        # No thread may write once the run's memory is freed.
        for thread in self.threads:
            thread.join()
        return True

    def work(self, input_items, output_items):
        self.behaviour(self, input_items[0], output_items[0])
        return len(output_items[0])


def chain(*stages):
    flowgraph = gr.top_block()
    flowgraph.connect(*stages)
    return flowgraph


def around(behaviour, device):
    """Returns a build() that puts the suspect between sound blocks."""
    if device != "host":
        pytest.importorskip("cupy")
    return lambda: chain(
        qec.vector_source(np.int32, DATA, device=device),
        qec.copy(4, device=device),
        suspect(behaviour, device),
        qec.delay(4, 3, device=device),
        blocks.null_sink(4),
    )


def test_a_sound_flowgraph_passes_with_every_item_of_every_edge_compared(device):
    report = qec.soak(around(is_sound, device), seconds=0.5, seed=3)
    assert (report["seed"], report["edges"], report["not_compared"]) == (3, 4, [])
    assert report["max_ring_bytes"] == 1
    assert 0 < report["items"] <= report["runs"] * (4 * len(DATA) + 3)


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        (reads_past_its_input, r"item \d+ of output 0 of suspect\d+"),
        (keeps_a_view, r"suspect\d+ kept a view of its input 0|output 0 of suspect\d+"),
        (keeps_a_pointer, r"item \d+ of output 0 of suspect\d+"),
        # A late write may also land in memory that a later call must not change.
        (uses_an_unsynchronised_stream, r"item \d+ of output 0 of suspect\d+|suspect\d+ wrote"),
        (writes_to_its_input, r"suspect\d+ wrote to item 777 of its input 0"),
        (writes_past_its_output, r"suspect\d+ wrote past the end of its output 0"),
        (leaves_output_unwritten, r"seed 5 failed: item 777 of output 0 of suspect\d+ differs"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_block_that_breaks_a_rule_is_named(device, behaviour, message):
    with pytest.raises(RuntimeError, match=message):
        qec.soak(around(behaviour, device), seconds=30, seed=5)


class ends_at_a_short_call(qec.gpu_sync_block):
    def __init__(self):
        super().__init__("suspect", [np.int32], [np.int32], device="host")

    def work(self, input_items, output_items):
        if len(output_items[0]) < 50 and self.nitems_read(0) < len(DATA) - 50:
            return gr.WORK_DONE
        output_items[0][:] = input_items[0]
        return len(output_items[0])


class counts_unwritten_output(qec.gpu_block):
    def __init__(self):
        super().__init__("suspect", [np.int32], [np.int32], device="host")

    def general_work(self, input_items, output_items):
        count = min(len(input_items[0]), len(output_items[0]))
        self.consume_each(count)
        return int(np.count_nonzero(output_items[0][:count]))


@pytest.mark.parametrize("block", [ends_at_a_short_call, counts_unwritten_output])
def test_a_block_that_loses_or_invents_items_is_named(block):
    def build():
        source = qec.vector_source(np.int32, DATA, device="host")
        return chain(source, qec.copy(4, device="host"), block(), qec.null_sink(4, device="host"))

    with pytest.raises(RuntimeError, match=r"failed: item \d+ of output 0 of suspect\d+ differs"):
        qec.soak(build, seconds=30, seed=5)


def test_complex_products_do_not_depend_on_the_sizes_of_calls(device):
    def build():
        return chain(
            qec.noise_source(np.complex64, 1, seed=1, device=device),
            qec.head(8, 20_000, device=device),
            qec.multiply_const(np.complex64, 0.3 + 0.7j, device=device),
            blocks.null_sink(8),
        )

    assert qec.soak(build, seconds=0.3, seed=1)["edges"] == 3


def test_an_unseeded_source_is_not_repeatable_and_is_named_by_its_attribute(device):
    model = qec.model.from_dem_text("error(0.5) D0")

    def build():
        sampler = qec.model_sampler(model, num_shots=1000, device=device)
        flowgraph = chain(sampler, qec.copy(1, device=device), qec.null_sink(1, device=device))
        flowgraph.dice = sampler
        return flowgraph

    with pytest.raises(RuntimeError, match=r"not repeatable.* of output 0 of dice\. .* a seed"):
        qec.soak(build)


def test_an_endless_flowgraph_is_cut_short_and_a_null_source_still_gives_zeros(device):
    def build():
        return chain(qec.null_source(4096, device=device), blocks.null_sink(4096))

    assert qec.soak(build, seconds=0.1)["items"] > 0


def test_a_block_whose_overlapping_calls_leave_space_unused_passes(device):
    model = qec.model.from_circuit(qec.circuit.builtin("repetition", distance=3, p=0.01))

    def build():
        return chain(
            qec.round_sampler(model, endless=True, seed=1, device=device),
            qec.head(1, 50_000, device=device),
            qec.window_decoder(model, endless=True, device=device),
            qec.null_sink(1, device=device),
        )

    assert qec.soak(build, seconds=1, seed=1)["edges"] == 3


def test_a_flowgraph_that_needs_large_rings_gets_them():
    # One branch must wait in its ring for all that the other skips.
    def build():
        source = qec.vector_source(np.int32, DATA[:20_000], device="host")
        total = qec.add(np.int32, device="host")
        flowgraph = chain(source, total, blocks.null_sink(4))
        flowgraph.connect(source, qec.skip_head(4, 3000, device="host"), (total, 1))
        return flowgraph

    assert qec.soak(build, seconds=0.1)["max_ring_bytes"] > 4 * 3000


def test_a_stall_fails():
    def build():
        return chain(qec.null_source(4), qec.throttle(4, 1e-9), qec.null_sink(4))

    with pytest.raises(RuntimeError, match="has stalled"):
        qec.soak(build, stall_seconds=0.3)


def test_a_build_that_cannot_be_soaked_is_refused():
    sizes = itertools.count(1)

    def changing():
        size = next(sizes)
        return chain(qec.null_source(size), qec.head(size, 10), qec.null_sink(size))

    with pytest.raises(RuntimeError, match="gave different flowgraphs"):
        qec.soak(changing)
    with pytest.raises(ValueError, match=r"must return a gr\.top_block"):
        qec.soak(lambda: None)
    for repeats in (False, True):
        with pytest.raises(ValueError, match="no stream of a qec block"):
            qec.soak(lambda r=repeats: chain(blocks.vector_source_b([1], r), blocks.null_sink(1)))
    with pytest.raises(RuntimeError, match="no item flowed"):
        qec.soak(lambda: chain(qec.vector_source(np.uint8, []), qec.null_sink(1)), seconds=0.1)
    with pytest.raises(ValueError, match="seconds must be above 0"):
        qec.soak(changing, seconds=0)


def test_after_a_failed_soak_flowgraphs_run_undisturbed():
    with pytest.raises(RuntimeError, match="kept a view"):
        qec.soak(around(keeps_a_view, "host"))
    qec.run(around(keeps_a_view, "host")())
