// Declares the kernel of the block `count_bits`. It includes neither CUDA nor GNU Radio, so both
// nvcc and the host compiler can read it.

#pragma once

#include <cstddef>
#include <cstdint>

struct CUstream_st;

/// The arguments of one launch, which sets counts[k] to the number of ones in item k. Each item has
/// `itemsize` bytes, and both arrays are in the device's memory.
struct bit_count_job {
    const uint8_t* items;
    size_t itemsize;
    size_t num_items;
    int32_t* counts;
};

/// Enqueues the kernel on the stream. Throws std::runtime_error if the launch fails.
void launch(CUstream_st* stream, const bit_count_job& job);
