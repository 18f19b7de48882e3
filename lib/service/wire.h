// This file has the wire format of CUDA-Q's decoder calls: enqueue, the two gets and reset. Each
// payload starts with the decoder's id as a 64-bit integer, which is also the call's routing key. A
// reset's payload has nothing else.

#pragma once

#include <gnuradio/qec/ring/call.h>

#include <cstddef>

namespace gr::qec::service {

/// The functions' names, and the ids by which frames refer to them.
inline constexpr const char* enqueue_name = "enqueue_syndromes";
inline constexpr const char* get_name = "get_corrections";
inline constexpr const char* reset_name = "reset_decoder";
inline constexpr const char* logical_name = "get_logical_measurements";
/// This call is our own. Its payload is a get's, and its result has a 32-bit float after the bits.
inline constexpr const char* gap_name = "get_corrections_with_gap";
inline constexpr uint32_t gap_id = ring::function_id(gap_name);
inline constexpr uint32_t enqueue_id = ring::function_id(enqueue_name);
inline constexpr uint32_t get_id = ring::function_id(get_name);
inline constexpr uint32_t reset_id = ring::function_id(reset_name);
inline constexpr uint32_t logical_id = ring::function_id(logical_name);

/// The statuses of replies, which are those of any ring and two more.
namespace status {
using namespace ring::status;
/// A get came before a volume, which is all of a shot's measurements, was complete.
constexpr int32_t not_ready = 4;
/// An enqueue's counter was out of sequence, so a round was lost or repeated.
constexpr int32_t syndromes_dropped = 6;
} // namespace status

/// The start of an enqueue's payload. The packed bits follow it.
struct enqueue_header {
    int64_t decoder;
    /// The enqueue's sequence number, which a decoder checks only if it is configured to.
    int64_t counter;
    /// The id of a row of the configuration's `syndrome_mapping`, or 0.
    int64_t mapping;
    int64_t num_bits;
};
/// The most bits that one enqueue may carry.
inline constexpr int64_t max_enqueued_bits = 1 << 20;
/// The ids of mappings are below this.
inline constexpr int64_t num_mapping_ids = 16;

/// The payload of a get.
struct get_header {
    int64_t decoder;
    /// The number of observables that the client expects, which must be the decoder's.
    int64_t num_bits;
    /// If it is not 0, a get that succeeds also resets the decoder.
    uint8_t resets;
};
/// The size of a get's payload on the wire, which lacks the struct's padding.
inline constexpr uint32_t get_bytes = offsetof(get_header, resets) + 1;

/// The payload of a get of logical measurements.
struct logical_header {
    int64_t decoder;
    /// The range of observables to get.
    int64_t first;
    int64_t num_bits;
    /// If it is not 0, a get that succeeds also resets the decoder.
    uint8_t resets;
};
inline constexpr uint32_t logical_bytes = offsetof(logical_header, resets) + 1;

} // namespace gr::qec::service
