#pragma once

// Reads and writes a caller's arrays with several threads. One thread copies a few gigabytes a
// second, which is far less than a GPU's bus carries.

#include "util/thread_pool.h"

#include <cstdint>

namespace gr::qec::decode {

/// Moves arrays between the caller's memory and a decoder's. Each call returns when it is done.
class host_array_copier {
public:
    host_array_copier();

    /// Copies `bytes` bytes unchanged.
    void copy(void* to, const void* from, size_t bytes);

    /// Copies shots that are packed as in Stim's b8 format, or only checks them if `to` is null.
    /// Throws std::invalid_argument if a shot has a bit set beyond its detectors.
    void copy_packed_shots(uint8_t* to, const uint8_t* from, size_t num_shots,
                           size_t num_detectors);

    /// Packs shots that have a byte for each detector. Throws std::invalid_argument if a byte is
    /// neither 0 nor 1.
    void pack_shots(uint8_t* to, const uint8_t* from, size_t num_shots, size_t num_detectors);

private:
    /// Calls `body(first, count)` for runs of rows, on as many threads as the rows are worth.
    void for_each_run(size_t num_rows, size_t row_bytes,
                      const std::function<void(size_t, size_t)>& body);

    util::thread_pool d_threads;
};

} // namespace gr::qec::decode
