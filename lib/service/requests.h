#pragma once

#include "ring/client/caller.h"
#include "service/wire.h"

namespace gr::qec::service {

/// Makes one decoder's requests. Each is valid until the next.
class request_writer {
public:
    explicit request_writer(uint32_t decoder) : d_decoder(decoder) {}

    /// The most bits that one enqueue can have. Throws std::invalid_argument if that is none.
    static size_t most_bits(const ring::caller& link);

    ring::caller::request enqueue(const uint8_t* bits, size_t first, size_t count,
                                  uint64_t counter);
    ring::caller::request get(size_t num_observables, bool resets);
    ring::caller::request reset() const { return {reset_id, d_decoder, {}}; }

private:
    ring::caller::request request_for(uint32_t function) const;

    uint32_t d_decoder;
    std::vector<uint8_t> d_payload;
};

/// What a status other than 0 says, for people.
QEC_API std::string meaning_of(int32_t status);

/// Throws std::runtime_error unless a get's result has that many bits.
void check_corrections(std::span<const uint8_t> result, size_t num_observables);

} // namespace gr::qec::service
