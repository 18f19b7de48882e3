"""Tests the blocks for arithmetic and bit operations against NumPy."""

import numpy as np
import pytest
from gnuradio import qec

from support import pack, run_block, unpack

CONSTANTS = {"complex64": 2 - 3j, "float32": 0.3, "int32": -77777, "int16": 301, "uint8": 255}


def numbers(dtype, vlen, seed=0):
    """Returns random items.

    Floating types get small integers, so that sums are exact in any order.
    """
    random, shape = np.random.default_rng(seed), (300_001 // vlen, vlen)
    if np.dtype(dtype).kind in "iu":
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    real, imaginary = random.integers(-1000, 1000, (2, *shape))
    return (real + 1j * imaginary if dtype == "complex64" else real).astype(dtype)


def run_numbers(block, *inputs):
    return run_block(block, [each.view(np.uint8) for each in inputs])[0].view(inputs[0].dtype)


@pytest.mark.parametrize("vlen", [1, 7, 64])
@pytest.mark.parametrize("dtype", CONSTANTS)
def test_multiply_const_is_numpys_product(device, dtype, vlen):
    given, constant = numbers(dtype, vlen), np.dtype(dtype).type(CONSTANTS[dtype])
    block = qec.multiply_const(dtype, 1, vlen=vlen, device=device)
    block.set_constant(CONSTANTS[dtype])
    assert np.array_equal(run_numbers(block, given), given * constant)


@pytest.mark.parametrize("num_inputs", [1, 2, 19])
@pytest.mark.parametrize("dtype", CONSTANTS)
def test_add_is_numpys_sum(device, dtype, num_inputs):
    terms = [numbers(dtype, 3, seed) for seed in range(num_inputs)]
    total = run_numbers(qec.add(dtype, vlen=3, device=device), *terms)
    assert np.array_equal(total, np.sum(terms, axis=0, dtype=dtype))


@pytest.mark.parametrize(("itemsize", "num_inputs"), [(1, 2), (16, 3), (117, 19)])
def test_xor(device, itemsize, num_inputs):
    terms = [numbers("uint8", itemsize, seed) for seed in range(num_inputs)]
    result = run_numbers(qec.bitwise_xor(itemsize, device=device), *terms)
    assert np.array_equal(result, np.bitwise_xor.reduce(terms))


@pytest.mark.parametrize("num_bits", [1, 8, 13, 936])
def test_bits_pack_as_b8_and_unpack(device, num_bits):
    given = numbers("uint8", num_bits) & 0x82
    packed = run_numbers(qec.pack_bits(num_bits, device=device), given)
    assert np.array_equal(packed, pack(given != 0))
    assert np.array_equal(run_numbers(qec.unpack_bits(num_bits, device=device), packed), given != 0)


@pytest.mark.parametrize("indices", [[90], [3, 3, 0, 77], list(range(90, -1, -1))])
def test_select_bits(device, indices):
    given = numbers("uint8", 12)
    chosen = run_numbers(qec.select_bits(91, indices, device=device), given)
    assert np.array_equal(chosen, pack(unpack(given, 91)[:, indices]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qec.add(np.float64), "not float64"),
        (lambda: qec.add(np.int8, vlen=0), "vlen must be from 1"),
        (lambda: qec.multiply_const(np.float32, 1j), "needs complex64"),
        (lambda: qec.multiply_const(np.int16, 0.5), "whole number of 16 bits, not 0.5"),
        (lambda: qec.multiply_const(np.uint8, 256), "whole number of 8 bits, not 256"),
        (lambda: qec.pack_bits(0), "num_bits must be from 1"),
        (lambda: qec.select_bits(8, [8]), "bit 8 is selected, but an item has 8 bits"),
    ],
)
def test_a_wrong_parameter_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(("num_bits", "num_items"), [(1, 1), (13, 7), (300, 1000), (5, 300_000)])
def test_bit_rates_are_each_groups_means_whatever_the_padding(device, num_bits, num_items):
    shape = (3 * num_items + 5000, (num_bits + 7) // 8)
    items = np.random.default_rng(1).integers(0, 256, shape, np.uint8)
    (rates,) = run_block(qec.bit_rates(num_bits, num_items, device=device, ring_bytes=1), [items])
    whole = np.unpackbits(items, axis=1, count=num_bits, bitorder="little")
    whole = whole[: len(items) // num_items * num_items].reshape(-1, num_items, num_bits)
    np.testing.assert_allclose(rates.view(np.float32), whole.mean(axis=1), rtol=1e-6)
