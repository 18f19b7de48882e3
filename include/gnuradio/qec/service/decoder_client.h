/// \file
/// \brief A client that sends measurements to a decoding server, and fetches the corrections.

#pragma once

#include <gnuradio/qec/api.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace gr::qec {

/// \brief The options of a decoder_client.
struct decoder_client_options {
    /// The endpoints of the decoders that have a ring of their own, by decoder id.
    std::map<uint32_t, std::string> endpoints;
    /// The number of seconds without a reply after which a call throws. It must be above 0.
    double timeout = 10;
    /// If set, this is called now and then during a long wait, which it may end by throwing. Reset
    /// the decoder after that.
    std::function<void()> while_waiting;
};

/// \brief The exception for a reply whose status is not 0.
class QEC_API call_error : public std::runtime_error {
public:
    /// \brief Makes the exception.
    /// \param message The text that what() returns.
    /// \param code The reply's status.
    call_error(const std::string& message, int32_t code)
        : std::runtime_error(message), status(code) {}

    /// The reply's status: 1 for an unknown decoder, 2 for a bad request, 3 if the decoder has
    /// failed, 4 if no result is ready, or 6 if a round was lost or repeated.
    int32_t status;
};

/*!
 * \brief Calls the decoders of a decoding server. Only one thread may use a client.
 *
 * enqueue() and reset() wait only for a free slot, and not for their replies. If one of them gets a
 * status other than 0, that decoder's next get_corrections() throws it as a call_error. Any call
 * throws std::runtime_error if a reply is lost, the timeout passes or the server is restarted,
 * after which a new client is needed. Bit i of a packed array is bit i % 8 of byte i / 8.
 */
class QEC_API decoder_client {
public:
    /// \brief Connects to a server.
    ///
    /// \param endpoint The ring for every decoder that `options.endpoints` does not list. It is a
    ///     port on this host, "HOST:PORT", or the line that a udp or shm transport prints.
    /// \param options Other endpoints, and how to wait.
    /// \throws std::invalid_argument if the timeout is not above 0, if an endpoint is malformed, or
    ///     if no server runs the shm ring that it names.
    explicit decoder_client(const std::string& endpoint,
                            const decoder_client_options& options = {});
    decoder_client(decoder_client&&) noexcept;
    decoder_client& operator=(decoder_client&&) noexcept;
    ~decoder_client();

    /// \brief Sends measurements to a decoder, without waiting for the reply.
    ///
    /// Bits that do not fit in one slot are sent as several calls. The calls' counters count up
    /// from 0 after each reset().
    ///
    /// \param decoder The decoder's id.
    /// \param bits The packed measurements.
    /// \param num_bits The number of measurements.
    /// \throws std::invalid_argument if `num_bits` is 0, or `bits` is too short for it.
    void enqueue(uint32_t decoder, std::span<const uint8_t> bits, size_t num_bits);
    /// \brief Sends measurements under a mapping, such as the one that ends a shot.
    ///
    /// \param decoder The decoder's id.
    /// \param bits The packed measurements.
    /// \param num_bits The number of measurements.
    /// \param mapping The id of a row of the server's `syndrome_mapping`. If the bits are sent as
    ///     several calls, only the last names it.
    /// \throws std::invalid_argument if `num_bits` is 0, or `bits` is too short for it.
    void enqueue(uint32_t decoder, std::span<const uint8_t> bits, size_t num_bits,
                 uint32_t mapping);
    /// \brief Discards a decoder's measurements, corrections and failure, without waiting for the
    /// reply.
    ///
    /// \param decoder The decoder's id.
    void reset(uint32_t decoder);
    /// \brief Waits for a decoder's corrections.
    ///
    /// \param decoder The decoder's id.
    /// \param num_observables The number of observables of the decoder's model.
    /// \param reset Whether the decoder is also reset, if the call succeeds.
    /// \return A packed bit for each observable, which is the XOR of its predicted flips in all
    ///     shots since the decoder was last reset.
    /// \throws call_error if this call's status is not 0, or that of an earlier call to the decoder
    ///     since its last get_corrections() or reset().
    std::vector<uint8_t> get_corrections(uint32_t decoder, size_t num_observables,
                                         bool reset = true);
    /// \brief Waits for the corrections and the complementary gap, from a decoder that has `gap`.
    ///
    /// \param decoder The decoder's id.
    /// \param num_observables The number of observables of the decoder's model.
    /// \param reset Whether the decoder is also reset, if the call succeeds.
    /// \return What get_corrections() would, and the smallest gap of the shots in that, in nats.
    /// \throws call_error as get_corrections() does. Its status is 2 if the decoder has no gap.
    std::pair<std::vector<uint8_t>, float>
    get_corrections_with_gap(uint32_t decoder, size_t num_observables, bool reset = true);
    /// \brief Asks for logical measurements, which are raw readouts with their corrections applied.
    ///
    /// \param decoder The decoder's id.
    /// \param first The index of the first observable.
    /// \param count The number of observables.
    /// \param reset Whether the decoder is also reset. The call then succeeds only at a shot's end.
    /// \return A packed bit for each of them, or nothing if one of them has not been released yet.
    /// \throws call_error as get_corrections() does, for any status but 0 and 4.
    std::optional<std::vector<uint8_t>> get_logical_measurements(uint32_t decoder, size_t first,
                                                                 size_t count, bool reset = false);

private:
    class impl;
    std::unique_ptr<impl> d_impl;
};

} // namespace gr::qec
