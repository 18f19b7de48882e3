"""Tests the blocks for sampled signals: against their definitions on each device, and against their
twins in stock GNU Radio.
"""

import itertools

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, qec

from support import run_block

REAL_TYPES = ["float64", "float32", "int32", "uint32", "int16", "uint16", "int8", "uint8"]


def through(block, items, dtype):
    """Sends rows of numbers through a block, and returns its output's rows as that type."""
    items = np.ascontiguousarray(items)
    return run_block(block, [items.reshape(len(items), -1).view(np.uint8)])[0].view(dtype)


def first_numbers(source, dtype, num_items, max_call=None):
    """Returns the numbers of a source's first items."""
    itemsize = source.output_signature().sizeof_stream_item(0)
    sink, flowgraph = blocks.vector_sink_b(itemsize), gr.top_block()
    if max_call:
        source.set_max_noutput_items(max_call)
    flowgraph.connect(source, blocks.head(itemsize, num_items), sink)
    qec.run(flowgraph)
    return np.array(sink.data(), np.uint8).view(dtype)


def random_numbers(dtype, *shape):
    """Returns integers from the type's whole range, or Gaussian numbers."""
    rng = np.random.default_rng(shape)
    if np.dtype(dtype).kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    parts = rng.normal(size=(2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def assert_close(ours, expected, tolerance=1e-5):
    """Asserts that no difference exceeds that fraction of the largest expected magnitude."""
    assert ours.shape == expected.shape
    assert np.abs(ours - expected).max() <= tolerance * np.abs(expected).max()


@pytest.mark.parametrize("distribution", ["gaussian", "uniform"])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_noise_has_the_distribution_of_the_stock_source(dtype, distribution):
    analog, stats = pytest.importorskip("gnuradio.analog"), pytest.importorskip("scipy.stats")
    twin = analog.noise_source_f if dtype == "float32" else analog.noise_source_c
    ours, stock = (
        first_numbers(source, np.float32, 100_000)
        for source in (
            qec.noise_source(dtype, 3, distribution=distribution, seed=1, device="host"),
            twin(getattr(analog, f"GR_{distribution.upper()}"), 3, 1),
        )
    )
    assert stats.ks_2samp(ours, stock).pvalue > 0.001


@pytest.mark.parametrize("distribution", ["gaussian", "uniform"])
def test_noise_is_white_and_depends_only_on_its_seed(device, distribution):
    def noise(num_items, max_call=None, **options):
        source = qec.noise_source(np.float32, 2, distribution=distribution, **options)
        return first_numbers(source, np.float32, num_items, max_call)

    whole = noise(60_000, seed=5, device="host")
    assert_close(noise(20_000, 77, vlen=3, seed=5, device=device), whole)
    assert whole.std() == pytest.approx(2 if distribution == "gaussian" else 2 / 3**0.5, rel=0.02)
    for other in (np.roll(whole, 1), np.roll(whole, 2), noise(60_000, seed=6, device=device)):
        assert abs(np.corrcoef(whole, other)[0, 1]) < 0.02


def test_the_amplitude_of_noise_follows_its_setter_and_its_port(device):
    source = qec.noise_source(np.complex64, 1, seed=1, device=device, ring_bytes=1)
    source.set_amplitude(5)
    assert first_numbers(source, np.complex64, 20_000).std() == pytest.approx(5, rel=0.02)
    source = qec.noise_source(np.complex64, 1, seed=1, device=device, ring_bytes=1)
    source.to_basic_block()._post(pmt.intern("amplitude"), pmt.from_double(0.25))
    assert first_numbers(source, np.complex64, 20_000).std() == pytest.approx(0.25, rel=0.02)


@pytest.mark.parametrize("source", REAL_TYPES)
def test_a_conversion_scales_rounds_and_saturates(device, source):
    numbers = random_numbers(source, 1000, 3)
    if numbers.dtype.kind == "f":
        numbers *= 10.0 ** np.random.default_rng(0).integers(0, 12, numbers.shape)
        numbers[:2] = [[np.nan, np.inf, -np.inf], [1, 3, -5]]
    for target in REAL_TYPES:
        expected = 0.5 * numbers.astype(np.float64)
        if np.dtype(target).kind != "f":
            limits = np.iinfo(target)
            expected = np.rint(np.nan_to_num(expected)).clip(limits.min, limits.max)
        block = qec.convert(source, target, scale=0.5, vlen=3, device=device)
        np.testing.assert_array_equal(through(block, numbers, target), expected.astype(target))


def test_a_conversion_between_complex_numbers_scales_both_parts(device):
    numbers = random_numbers(np.complex64, 1000, 3)
    block = qec.convert(np.complex64, np.complex64, vlen=3, device=device)
    block.set_scale(-2)
    assert np.array_equal(through(block, numbers, np.complex64), -2 * numbers)


@pytest.mark.parametrize(
    ("source", "target", "options", "twin"),
    [
        ("float32", "int16", {"scale": 16384}, lambda: blocks.float_to_short(1, 16384)),
        ("float32", "int8", {"scale": 64}, lambda: blocks.float_to_char(1, 64)),
        ("float32", "int32", {"scale": 1024}, lambda: blocks.float_to_int(1, 1024)),
        ("int32", "float32", {}, blocks.int_to_float),
        ("int16", "float32", {"scale": 1 / 8}, lambda: blocks.short_to_float(1, 8)),
        ("int8", "float32", {}, blocks.char_to_float),
        ("uint8", "float32", {}, blocks.uchar_to_float),
        ("float32", "complex64", {}, blocks.float_to_complex),
        ("complex64", "float32", {}, blocks.complex_to_real),
        (
            "int16",
            "complex64",
            {"interleaved": True},
            lambda: blocks.interleaved_short_to_complex(True),
        ),
        (
            "complex64",
            "int16",
            {"interleaved": True, "scale": 1024},
            lambda: blocks.complex_to_interleaved_short(True, 1024),
        ),
    ],
)
def test_a_conversion_equals_its_stock_twin(device, source, target, options, twin):
    has_pairs = "interleaved" in options and source != "complex64"
    numbers = random_numbers(source, 50_000, 2 if has_pairs else 1)
    ours = through(qec.convert(source, target, device=device, **options), numbers, target)
    assert np.array_equal(ours, through(twin(), numbers, target))


FFT_FORMS = list(itertools.product([True, False], repeat=3))


@pytest.mark.parametrize(("forward", "has_window", "shift"), FFT_FORMS)
@pytest.mark.parametrize(("size", "num_items"), [(1, 100), (15, 3000), (256, 5000)])
def test_an_fft_equals_numpys(device, size, num_items, forward, has_window, shift):
    items = random_numbers(np.complex64, num_items, size)
    window = random_numbers(np.float32, size) if has_window else None
    expected = items * window if has_window else items
    if forward:
        expected = np.fft.fft(expected)
        expected = np.fft.fftshift(expected, 1) if shift else expected
    else:
        expected = size * np.fft.ifft(np.fft.ifftshift(expected, 1) if shift else expected)
    block = qec.fft(size, forward=forward, window=window, shift=shift, device=device)
    assert_close(through(block, items, np.complex64), expected)


@pytest.mark.parametrize(("forward", "has_window", "shift"), FFT_FORMS)
@pytest.mark.parametrize("size", [15, 256])
def test_an_fft_equals_its_stock_twin(size, forward, has_window, shift):
    items = random_numbers(np.complex64, 300, size)
    window = random_numbers(np.float32, size).tolist() if has_window else []
    ours = qec.fft(size, forward=forward, window=window, shift=shift, device="host")
    stock = pytest.importorskip("gnuradio.fft").fft_vcc(size, forward, window, shift)
    assert_close(through(ours, items, np.complex64), through(stock, items, np.complex64))


@pytest.mark.parametrize(
    ("dtype", "interleaved"),
    [("complex64", False), *itertools.product(["float32", "int16", "int8"], [False, True])],
)
@pytest.mark.parametrize(
    ("num_tones", "num_samples", "num_points", "continuous"),
    [(1, 1, 1, True), (10, 1000, 1, False), (5, 111, 3, False), (4, 60, 12, True)],
)
def test_a_point_is_its_segments_sum_against_its_tone(
    device, dtype, interleaved, num_tones, num_samples, num_points, continuous
):
    numbers = random_numbers(dtype, 301, num_samples, 1 + interleaved)
    samples = numbers @ np.array([1, 1j][: 1 + interleaved])
    frequencies = 3e9 * random_numbers(np.float64, num_tones)
    length = num_samples // num_points
    window = random_numbers(np.float32, length) if num_points == 3 else None
    times = np.arange(samples.size if continuous else num_samples).reshape(-1, 1, num_samples) / 2e9
    mixed = samples[:, None] * np.exp(-2j * np.pi * frequencies[:, None] * times)
    weights = np.full(length, 1 / length) if window is None else window
    block = qec.readout_demodulator(
        dtype,
        frequencies,
        num_samples,
        sample_rate=2e9,
        num_points=num_points,
        window=window,
        interleaved=interleaved,
        continuous_phase=continuous,
        device=device,
    )
    assert_close(through(block, numbers, np.complex64), mixed.reshape(301, -1, length) @ weights)


def test_a_tone_is_what_a_stock_rotator_and_integrator_give(device):
    samples = random_numbers(np.complex64, 4000, 1)
    mixed = through(blocks.rotator_cc(-2 * np.pi * 0.123), samples, np.complex64)
    stock = through(blocks.integrate_cc(40), mixed, np.complex64)
    block = qec.readout_demodulator(
        np.complex64, [0.123], 40, window=np.ones(40), continuous_phase=True, device=device
    )
    # The stock rotator's phase drifts, because it is a product of floats.
    assert_close(through(block, samples.reshape(-1, 40), np.complex64), stock, 1e-3)


def test_no_result_depends_on_the_sizes_of_the_calls(device):
    def build():
        flowgraph = gr.top_block()
        flowgraph.connect(
            qec.noise_source(np.float32, 1, vlen=45, seed=1, device=device),
            qec.convert(np.float32, np.complex64, vlen=45, device=device),
            qec.fft(45, device=device),
            qec.fft(45, forward=False, window=np.hanning(45), shift=True, device=device),
            qec.convert(np.complex64, np.int16, vlen=45, interleaved=True, device=device),
            qec.readout_demodulator(
                np.int16, [0.1, 0.2], 90, num_points=2, continuous_phase=True, device=device
            ),
            qec.head(32, 20_000, device=device),
            qec.null_sink(32, device=device),
        )
        return flowgraph

    assert qec.soak(build, seconds=0.5)["edges"] == 7


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qec.noise_source("int16", 1), "float32 or complex64"),
        (lambda: qec.noise_source("float32", np.nan), "amplitude must be"),
        (lambda: qec.noise_source("float32", 1, distribution="pink"), "not 'pink'"),
        (lambda: qec.convert("int64", "float32"), "not int64"),
        (lambda: qec.convert("int8", "float32", interleaved=True), "interleaved needs"),
        (lambda: qec.convert("int8", "float32", scale=np.inf), "scale must be finite"),
        (lambda: qec.fft(0), "size must be from 1"),
        (lambda: qec.fft(4, window=[1, 1]), "has 2 numbers, but the size is 4"),
        (lambda: qec.fft(1, window=[np.nan]), "not finite"),
        (lambda: qec.readout_demodulator("uint8", [0], 4), "must be int8, int16"),
        (lambda: qec.readout_demodulator("int8", [], 4), "number of frequencies"),
        (lambda: qec.readout_demodulator("int8", [np.inf], 4), "frequency is not finite"),
        (lambda: qec.readout_demodulator("int8", [0], 0), "num_samples must be from 1"),
        (lambda: qec.readout_demodulator("int8", [0], 4, num_points=0), "must divide"),
        (lambda: qec.readout_demodulator("int8", [0], 4, window=[1]), "a segment has 4"),
    ],
)
def test_a_wrong_parameter_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_complex_window_is_refused():
    with pytest.raises(TypeError):
        qec.fft(4, window=np.full(4, 1 + 1j))
