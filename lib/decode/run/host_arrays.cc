// Copies, checks and packs a caller's arrays in one pass, so that each byte is read from memory
// once.

#include "decode/run/host_arrays.h"

#include "util/bits.h"
#include "util/portable.h"

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

namespace gr::qec::decode {
namespace {

/// More threads than this get no more from a machine's memory.
constexpr size_t max_copying_threads = 16;
/// A thread takes about this much at a time, which stays in its cache until it has been checked.
constexpr size_t run_bytes = 512 << 10;
/// The packing loop prefetches this many bytes ahead, because the CPU's own prefetching leaves it
/// waiting for memory.
constexpr size_t prefetch_bytes = 4096;
constexpr size_t cache_line_bytes = 64;

/// Packs up to eight bytes that are 0 or 1, with the first as the lowest bit, and ORs them into
/// `seen`.
uint8_t pack_eight(const uint8_t* bytes, size_t count, uint64_t& seen) {
    // The product moves the lowest bit of byte k to bit 56 + k.
    constexpr uint64_t gathering_factor = 0x0102040810204080;
    uint64_t word = 0;
    std::memcpy(&word, bytes, count);
    seen |= word;
    return word * gathering_factor >> 56;
}

/// Packs a row of `count` bytes that are 0 or 1, and returns the OR of all its groups of eight.
uint64_t pack_row(uint8_t* to, const uint8_t* bytes, size_t count) {
    uint64_t seen = 0;
    for (; count >= cache_line_bytes; count -= cache_line_bytes) {
        __builtin_prefetch(bytes + prefetch_bytes);
        for (size_t group = 0; group < cache_line_bytes / 8; ++group, bytes += 8)
            *to++ = pack_eight(bytes, 8, seen);
    }
    for (; count >= 8; count -= 8, bytes += 8)
        *to++ = pack_eight(bytes, 8, seen);
    if (count > 0)
        *to = pack_eight(bytes, count, seen);
    return seen;
}

} // namespace

host_array_copier::host_array_copier()
    : d_threads(std::min(max_copying_threads, util::num_cores())) {}

/// Calls `body(first, count)` for runs of rows, on as many threads as the rows are worth.
void host_array_copier::for_each_run(size_t num_rows, size_t row_bytes,
                                     const std::function<void(size_t, size_t)>& body) {
    const size_t run_rows = util::ceil_div(run_bytes, row_bytes);
    if (num_rows <= run_rows)
        return body(0, num_rows);
    d_threads.for_each(util::ceil_div(num_rows, run_rows), 1, [&](size_t /*thread*/, size_t run) {
        body(run * run_rows, std::min(run_rows, num_rows - run * run_rows));
    });
}

void host_array_copier::copy(void* to, const void* from, size_t bytes) {
    for_each_run(bytes, 1, [&](size_t first, size_t count) {
        std::memcpy(static_cast<uint8_t*>(to) + first, static_cast<const uint8_t*>(from) + first,
                    count);
    });
}

void host_array_copier::copy_packed_shots(uint8_t* to, const uint8_t* from, size_t num_shots,
                                          size_t num_detectors) {
    const size_t row_bytes = util::item_bytes(num_detectors);
    const bool has_padding = num_detectors % 8 != 0;
    if (to == nullptr && !has_padding)
        return;
    for_each_run(num_shots, row_bytes, [&](size_t first, size_t count) {
        const uint8_t* rows = from + first * row_bytes;
        if (to != nullptr)
            std::memcpy(to + first * row_bytes, rows, count * row_bytes);
        unsigned last_bytes = 0;
        for (size_t shot = 1; has_padding && shot <= count; ++shot)
            last_bytes |= rows[shot * row_bytes - 1];
        if (last_bytes >> num_detectors % 8 != 0)
            throw std::invalid_argument(
                fmt::format("a bit-packed shot has bits beyond its {} detectors: are observables "
                            "appended, or is the bit order not 'little'?",
                            num_detectors));
    });
}

void host_array_copier::pack_shots(uint8_t* to, const uint8_t* from, size_t num_shots,
                                   size_t num_detectors) {
    constexpr uint64_t lowest_bits = 0x0101010101010101;
    for_each_run(num_shots, num_detectors, [=](size_t first, size_t count) {
        uint64_t seen = 0;
        for (size_t shot = first; shot < first + count; ++shot)
            seen |= pack_row(to + shot * util::packed_bytes(num_detectors),
                             from + shot * num_detectors, num_detectors);
        if ((seen & ~lowest_bits) != 0)
            throw std::invalid_argument(
                "shots may hold only 0 and 1, unless they are said to be bit-packed");
    });
}

} // namespace gr::qec::decode
