#pragma once

#include <cstddef>
#include <cstdint>

struct CUstream_st;

/// counts[k] is the number of ones in item k.
struct bit_count_job {
    const uint8_t* items;
    size_t itemsize;
    size_t num_items;
    int32_t* counts;
};

void launch(CUstream_st* stream, const bit_count_job& job);
