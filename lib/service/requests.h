// This file has what the clients of a served decoder share: it builds the requests for the enqueue,
// get and reset calls, and interprets their replies.

#pragma once

#include "ring/client/caller.h"
#include "service/wire.h"

namespace gr::qec::service {

/// Builds the requests to one decoder. A request points into this object, so it is valid only until
/// the next one is built.
class request_writer {
public:
    explicit request_writer(uint32_t decoder) : d_decoder(decoder) {}

    /// Returns the most bits that one enqueue can carry on that connection. Throws
    /// std::invalid_argument if its slots are too small for any.
    static size_t max_bits(const ring::caller& link);

    /// Builds an enqueue of `count` bits, from bit `first` of the packed array `bits`. `counter` is
    /// its sequence number, and `mapping` the id of its mapping.
    ring::caller::request enqueue(const uint8_t* bits, size_t first, size_t count, uint64_t counter,
                                  uint32_t mapping = 0);
    /// Builds a get of the corrections. With `resets`, a get that succeeds also resets the decoder.
    ring::caller::request get(size_t num_observables, bool resets);
    /// Builds a get of `count` logical measurements, from observable `first` on.
    ring::caller::request get_logical(size_t first, size_t count, bool resets);
    ring::caller::request reset() const { return {reset_id, d_decoder, {}}; }

private:
    /// Wraps the current payload in a request.
    ring::caller::request request_for(uint32_t function) const;

    uint32_t d_decoder;
    std::vector<uint8_t> d_payload;
};

/// Returns a status other than 0 with its likely causes, for an error message.
QEC_API std::string describe_status(int32_t status);

/// Throws std::runtime_error unless a get's result has the size that this many observables need.
void check_corrections(std::span<const uint8_t> result, size_t num_observables);

} // namespace gr::qec::service
