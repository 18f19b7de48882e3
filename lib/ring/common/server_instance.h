// How our UDP client notices that its server has been restarted, and has so lost its state.
//
// A reply repeats its request's timestamp, which our client has no other use for. It sends a tagged
// one, whose lower half is the number of the server instance that it has been talking to, or 0. Our
// udp transport answers a tagged timestamp with its own number, and refuses a request that names
// another. Any other server just repeats the timestamp, so no restart of it is noticed.

#pragma once

#include <gnuradio/qec/ring/detail/frame.h>

namespace gr::qec::ring {

/// The upper half of a tagged timestamp. As nanoseconds since 1970, it is centuries away.
constexpr uint32_t instance_tag = 0xFEC051D5;

/// Returns the tagged timestamp that names an instance.
constexpr uint64_t timestamp_naming(uint32_t instance) {
    return uint64_t{instance_tag} << 32 | instance;
}

constexpr bool is_tagged(uint64_t timestamp) { return timestamp >> 32 == instance_tag; }

} // namespace gr::qec::ring
