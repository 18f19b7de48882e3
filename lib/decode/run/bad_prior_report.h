#pragma once

// Brings word of a bad prior from the device, where priors are checked, to the host.

#include "gpu/host_memory.h"

#include <fmt/format.h>

#include <bit>
#include <stdexcept>

namespace gr::qec::decode {

/// Owns the word of host memory behind `batch::bad_prior`.
class bad_prior_report {
public:
    /// Returns the address for kernels on that device, and pins the word if that needs it.
    uint64_t* seen_by(gpu::device& reader) {
        return reinterpret_cast<uint64_t*>(d_word.seen_by(reader));
    }

    /// Forgets any report. No batch may be in flight.
    void clear() { __atomic_store_n(word(), 0, __ATOMIC_RELAXED); }

    /// Throws std::invalid_argument if a batch has reported a bad prior.
    void check() const {
        if (const uint64_t report = __atomic_load_n(word(), __ATOMIC_RELAXED); report != 0)
            throw std::invalid_argument(fmt::format(
                "a shot's prior in column {} is {}, which is not a probability from 0 "
                "to 1",
                (report >> 32) - 1, std::bit_cast<float>(static_cast<uint32_t>(report))));
    }

private:
    uint64_t* word() const { return reinterpret_cast<uint64_t*>(d_word.host()); }

    gpu::shared_region d_word{sizeof(uint64_t)};
};

} // namespace gr::qec::decode
