#pragma once

// Cuts a block of scratch memory into arrays. The same code also measures the block, if it is run
// on a carver that has no memory.

#include "util/portable.h"

#include <cstddef>
#include <cstdint>

namespace gr::qec::decode {

/// The unit in which scratch memory is allocated, so that every array is aligned to 16 bytes.
struct alignas(16) scratch_unit {
    uint8_t bytes[16];
};

/// Hands out consecutive arrays from one block of scratch memory.
struct scratch_carver {
    /// The block of memory, or null to measure it.
    scratch_unit* memory = nullptr;
    /// The number of units that have been handed out.
    size_t used = 0;

    /// Returns the next array, which has room for `count` elements.
    template <class T>
    QEC_HOST_DEVICE T* take(size_t count) {
        const size_t first = used;
        used += util::ceil_div(count * sizeof(T), sizeof(scratch_unit));
#ifndef __CUDA_ARCH__
        if (memory == nullptr)
            return nullptr;
#endif
        return reinterpret_cast<T*>(memory + first);
    }
};

} // namespace gr::qec::decode
