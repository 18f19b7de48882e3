// What a dispatcher publishes to the host: its counters, a histogram of latencies, and a log of the
// latest frames for taps and recordings. A dispatcher never reads this memory, and it records a
// call only after the reply has left.

#pragma once

#include <gnuradio/qec/ring/detail/position.h>
#include <gnuradio/qec/ring/served_call.h>

namespace gr::qec::ring::detail {

/// Failed calls are also counted by their status, and those beyond this one together with it.
constexpr uint32_t max_counted_status = 7;

/// The indices of `dispatcher_counters::counts`. Frames with a frame_error are counted at that
/// error's value, and those with none are the calls. `num_refused` counts the frames that reached
/// no handler, and `num_with_status + s - 1` the calls with the status s. `last_launch_status`
/// holds a CUDA error code instead of a count.
enum counter : uint32_t {
    num_calls = static_cast<uint32_t>(frame_error::none),
    num_failed = static_cast<uint32_t>(frame_error::unknown) + 1,
    num_skipped,
    num_fires,
    num_relaunches,
    num_refused,
    num_with_status,
    last_launch_status = num_with_status + max_counted_status,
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

/// The status in the log of a frame that got no reply.
constexpr int32_t no_reply = -1;

/// The start of a record in the log.
struct log_entry {
    served_call call;
    /// The number that the handler put in `call::order`.
    uint32_t order;
    /// Why the frame was refused. It is `none` if the frame reached a handler.
    frame_error refusal;
    /// The time at which the frame was read, in nanoseconds on the clock of the loop's device.
    uint64_t began;
    /// The timestamp in the request's header.
    uint64_t timestamp;
};

/// Points to a circular log of the latest frames. A record is a log_entry, then the start of the
/// arguments, then the start of the result. The words that it does not need are left alone.
///
/// The writer waits for no reader. Each 8-byte word holds four bytes of a record, and above them
/// the record's number plus one. A reader can thus tell if a record is incomplete or overwritten.
struct log_view {
    /// The records, or null if the ring keeps no log.
    uint64_t* words;
    /// One less than the number of records, which is a power of two.
    uint32_t mask;
    /// The most words in which a record keeps arguments, and the most for the result.
    uint32_t arg_words;
    uint32_t result_words;

    static constexpr uint32_t entry_words = sizeof(log_entry) / 4;
    static constexpr uint32_t words_per_cache_line = 8;

    /// Returns the distance between two records, which start at cache lines.
    QEC_HOST_DEVICE uint32_t record_words() const {
        return (entry_words + arg_words + result_words + words_per_cache_line - 1) &
               ~(words_per_cache_line - 1);
    }
    QEC_HOST_DEVICE uint64_t* record(uint64_t number) const {
        return words + (number & mask) * record_words();
    }
    /// Returns how many words of a payload are kept, if there is room for `max_words`.
    QEC_HOST_DEVICE static uint32_t kept_words(uint32_t num_bytes, uint32_t max_words) {
        return (min_of(num_bytes, 4 * max_words) + 3) / 4;
    }

    /// Writes record `number` from a request and its reply. `time` is the latency in nanoseconds,
    /// and the other arguments are fields of log_entry. All threads of the warp call this together.
    QEC_HOST_DEVICE void write(uint64_t number, const uint8_t* request, const uint8_t* reply,
                               uint32_t time, uint32_t order, frame_error refusal,
                               uint64_t began) const {
        const header request_header = header_of(request);
        const header reply_header = header_of(reply);
        const uint32_t entry[entry_words] = {request_header.code,
                                             request_header.request_id,
                                             reply_header.code,
                                             request_header.num_bytes,
                                             reply_header.num_bytes,
                                             time,
                                             order,
                                             static_cast<uint32_t>(refusal),
                                             static_cast<uint32_t>(began),
                                             static_cast<uint32_t>(began >> 32),
                                             static_cast<uint32_t>(request_header.timestamp),
                                             static_cast<uint32_t>(request_header.timestamp >> 32)};
        const auto* args = reinterpret_cast<const uint32_t*>(request + header_bytes);
        const auto* result = reinterpret_cast<const uint32_t*>(reply + header_bytes);
        const uint32_t args_end = entry_words + kept_words(request_header.num_bytes, arg_words);
        const uint32_t end = args_end + kept_words(reply_header.num_bytes, result_words);
        uint64_t* const target = record(number);
        const uint64_t stamp = (number + 1) << 32;
        for (uint32_t at = warp::rank(); at < end; at += warp::size)
            store_relaxed(target[at], stamp | (at < entry_words ? entry[at]
                                               : at < args_end  ? args[at - entry_words]
                                                                : result[at - args_end]));
#ifndef __CUDA_ARCH__
        // A store that misses the cache would hold up the stores of the next reply.
        constexpr uint32_t num_prefetched_words = 4 * words_per_cache_line;
        for (uint32_t at = 0; at < num_prefetched_words; at += words_per_cache_line)
            __builtin_prefetch(record(number + 4) + min_of(at, record_words() - 1), 1);
#endif
    }
};

} // namespace gr::qec::ring::detail
