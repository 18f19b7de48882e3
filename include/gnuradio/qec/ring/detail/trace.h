// What a dispatcher publishes to the host: its counters, a histogram of latencies, and a log of the
// latest calls for ring_tap blocks. A dispatcher never reads this memory, and it records a call
// only after the reply has left.

#pragma once

#include <gnuradio/qec/ring/detail/position.h>
#include <gnuradio/qec/ring/served_call.h>

namespace gr::qec::ring::detail {

/// The indices of `dispatcher_counters::counts`. Frames with a frame_error are counted at that
/// error's value, and those with none are the calls. `last_launch_status` holds a CUDA error code
/// instead of a count.
enum counter : uint32_t {
    num_calls = static_cast<uint32_t>(frame_error::none),
    num_failed = static_cast<uint32_t>(frame_error::unknown) + 1,
    num_skipped,
    num_fires,
    num_relaunches,
    last_launch_status,
    num_counters
};

/// The histogram covers times below 2^32 nanoseconds, with 16 bins for each doubling.
constexpr uint32_t bins_per_octave = 16;
constexpr uint32_t num_bins = 29 * bins_per_octave;

/// Returns the histogram's bin for a time in nanoseconds.
QEC_HOST_DEVICE inline uint32_t bin_of(uint32_t time) {
#ifdef __CUDA_ARCH__
    const uint32_t octave = 27 - __clz(time | bins_per_octave);
#else
    const uint32_t octave = 27 - __builtin_clz(time | bins_per_octave);
#endif
    return octave * bins_per_octave + (time >> octave);
}

/// Returns the shortest time, in nanoseconds, that falls into a bin.
constexpr uint64_t min_time_in(uint32_t bin) {
    const uint32_t octave = bin < bins_per_octave ? 0 : bin / bins_per_octave - 1;
    return uint64_t{bin - octave * bins_per_octave} << octave;
}

/// One dispatcher's counts, indexed by `counter`, and its histogram of latencies.
struct dispatcher_counters {
    uint64_t counts[num_counters];
    uint64_t bins[num_bins];
};

/// Points to a circular log of the latest calls. A record is a served_call, then the start of the
/// arguments, then the start of the result.
///
/// The writer waits for no reader. Each 8-byte word holds four bytes of a record, and above them
/// the record's number plus one. A reader can thus tell if a record is incomplete or overwritten.
struct log_view {
    /// The records, or null if the ring has no tap.
    uint64_t* words;
    /// One less than the number of records, which is a power of two.
    uint32_t mask;
    /// The number of words in which a record keeps arguments, and the number for the result.
    uint32_t arg_words;
    uint32_t result_words;

    static constexpr uint32_t entry_words = sizeof(served_call) / 4;

    QEC_HOST_DEVICE uint32_t record_words() const { return entry_words + arg_words + result_words; }
    QEC_HOST_DEVICE uint64_t* record(uint64_t number) const {
        return words + (number & mask) * record_words();
    }

    /// Writes record `number` from a call's two frames and its latency in nanoseconds. All threads
    /// of the warp call this together.
    QEC_HOST_DEVICE void write(uint64_t number, const uint8_t* request, const uint8_t* reply,
                               uint32_t time) const {
        const header request_header = header_of(request);
        const header reply_header = header_of(reply);
        const uint32_t entry[entry_words] = {request_header.code,    request_header.request_id,
                                             reply_header.code,      request_header.num_bytes,
                                             reply_header.num_bytes, time};
        const auto payload = [](const uint8_t* frame, uint32_t num_bytes, uint32_t at) {
            return 4 * at < num_bytes ? reinterpret_cast<const uint32_t*>(frame + header_bytes)[at]
                                      : 0;
        };
        for (uint32_t at = warp::rank(); at < record_words(); at += warp::size) {
            const uint32_t payload_index = at - entry_words;
            const uint32_t word =
                at < entry_words ? entry[at]
                : payload_index < arg_words
                    ? payload(request, request_header.num_bytes, payload_index)
                    : payload(reply, reply_header.num_bytes, payload_index - arg_words);
            store_relaxed(record(number)[at], (number + 1) << 32 | word);
        }
    }
};

} // namespace gr::qec::ring::detail
