#pragma once

#include <gnuradio/qec/api.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace gr::qec {

struct decoder_client_options {
    /// For the decoders that have a ring of their own, by id.
    std::map<uint32_t, std::string> endpoints;
    /// Seconds without a reply after which a call throws.
    double timeout = 10;
    /// Called now and then during a long wait, which it may end by throwing. After that, reset the
    /// decoder.
    std::function<void()> while_waiting;
};

/// A reply with a status other than 0.
class QEC_API call_error : public std::runtime_error {
public:
    call_error(const std::string& message, int32_t code)
        : std::runtime_error(message), status(code) {}

    int32_t status;
};

/*!
 * \brief Calls a decoding server's decoders, from one thread.
 *
 * enqueue() and reset() wait only for room. If one of them gets a status other than 0, that
 * decoder's next get_corrections() throws it. Bits are packed from the lowest of each byte.
 */
class QEC_API decoder_client {
public:
    /// An endpoint is a port on this host, "HOST:PORT", or a udp or shm transport's line.
    explicit decoder_client(const std::string& endpoint,
                            const decoder_client_options& options = {});
    decoder_client(decoder_client&&) noexcept;
    decoder_client& operator=(decoder_client&&) noexcept;
    ~decoder_client();

    /// What a slot cannot hold goes as several calls. Their counters rise from 0 after a reset.
    void enqueue(uint32_t decoder, std::span<const uint8_t> bits, size_t num_bits);
    void reset(uint32_t decoder);
    std::vector<uint8_t> get_corrections(uint32_t decoder, size_t num_observables,
                                         bool reset = true);

private:
    class impl;
    std::unique_ptr<impl> d_impl;
};

} // namespace gr::qec
