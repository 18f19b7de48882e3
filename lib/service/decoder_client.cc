// This file implements decoder_client, the blocking client of a decoding server. Enqueues and
// resets are pipelined. Their replies are collected when a send finds no free slot, or when a get
// waits for its own.

#include "service/requests.h"
#include "util/bits.h"

#include <gnuradio/qec/service/decoder_client.h>

#include <fmt/format.h>

#include <cstring>
#include <deque>
#include <utility>

namespace gr::qec {

/// Holds a connection for each endpoint, and a session for each decoder that has been called.
class decoder_client::impl {
public:
    struct session;

    /// The connection to one ring, which several decoders' sessions may share.
    struct connection {
        ring::caller caller;
        /// The session and the function id of each call that awaits its reply, oldest first.
        std::deque<std::pair<session*, uint32_t>> unanswered;
    };

    /// What the client remembers about one decoder.
    struct session {
        connection* via;
        service::request_writer requests;
        /// The sequence number of the next enqueue.
        uint64_t counter = 0;
        /// The first status other than 0 since the last get or reset.
        int32_t status = 0;
        /// The result of the latest get.
        std::vector<uint8_t> corrections;
    };

    /// Connects to all endpoints at once, so that a bad one is reported here.
    impl(std::string endpoint, decoder_client_options options)
        : d_endpoint(std::move(endpoint)), d_options(std::move(options)) {
        if (!(d_options.timeout > 0))
            throw std::invalid_argument("timeout must be above 0");
        connection_to(d_endpoint);
        for (const auto& [decoder, listed] : d_options.endpoints)
            connection_to(listed);
    }

    /// Returns the decoder's session, which is made on first use.
    session& session_of(uint32_t decoder) {
        if (const auto found = d_sessions.find(decoder); found != d_sessions.end())
            return found->second;
        const auto listed = d_options.endpoints.find(decoder);
        connection& via =
            connection_to(listed != d_options.endpoints.end() ? listed->second : d_endpoint);
        return d_sessions.emplace(decoder, session{&via, service::request_writer(decoder)})
            .first->second;
    }

    /// Sends a request, and collects replies for as long as there is no free slot.
    void send(session& from, const ring::caller::request& request) const {
        while (!from.via->caller.try_send(request))
            poll(*from.via);
        from.via->caller.pause(true, nullptr);
        from.via->unanswered.emplace_back(&from, request.function_id);
    }

    /// Passes one reply to its session, or backs off if none has arrived. Throws std::runtime_error
    /// after the timeout, and whatever `while_waiting` throws.
    void poll(connection& via) const {
        const auto reply = via.caller.try_receive();
        if (reply) {
            const auto [target, function] = via.unanswered.front();
            via.unanswered.pop_front();
            if (target->status == 0 || function == service::reset_id)
                target->status = reply->status;
            if (function != service::enqueue_id && function != service::reset_id)
                target->corrections.assign(reply->result.begin(), reply->result.end());
        }
        via.caller.pause(reply.has_value(), [this] {
            if (d_options.while_waiting)
                d_options.while_waiting();
            return false;
        });
    }

    /// Sends a get, waits for all replies, and returns the session's status, which it clears.
    int32_t await_get(session& from, const ring::caller::request& request) const {
        send(from, request);
        while (!from.via->unanswered.empty())
            poll(*from.via);
        return std::exchange(from.status, 0);
    }

    /// Returns the `num_bits` that the decoder's latest get gave, or throws if `status` is not 0.
    std::vector<uint8_t> result_of(uint32_t decoder, int32_t status, size_t num_bits) {
        if (status != 0)
            throw call_error(
                fmt::format("decoder {} gave {}", decoder, service::describe_status(status)),
                status);
        service::check_corrections(session_of(decoder).corrections, num_bits);
        return session_of(decoder).corrections;
    }

private:
    /// Returns the connection to an endpoint, which is opened on first use.
    connection& connection_to(const std::string& endpoint) {
        if (const auto found = d_connections.find(endpoint); found != d_connections.end())
            return found->second;
        const std::chrono::duration<double> timeout(d_options.timeout);
        return d_connections
            .emplace(endpoint, connection{{ring::connect_to(endpoint), timeout}, {}})
            .first->second;
    }

    const std::string d_endpoint;
    const decoder_client_options d_options;
    std::map<std::string, connection> d_connections;
    std::map<uint32_t, session> d_sessions;
};

decoder_client::decoder_client(const std::string& endpoint, const decoder_client_options& options)
    : d_impl(std::make_unique<impl>(endpoint, options)) {}
decoder_client::decoder_client(decoder_client&&) noexcept = default;
decoder_client& decoder_client::operator=(decoder_client&&) noexcept = default;
decoder_client::~decoder_client() = default;

void decoder_client::enqueue(uint32_t decoder, std::span<const uint8_t> bits, size_t num_bits) {
    enqueue(decoder, bits, num_bits, 0);
}

void decoder_client::enqueue(uint32_t decoder, std::span<const uint8_t> bits, size_t num_bits,
                             uint32_t mapping) {
    if (num_bits == 0 || bits.size() < util::packed_bytes(num_bits))
        throw std::invalid_argument(
            fmt::format("cannot enqueue {} bits from {} bytes", num_bits, bits.size()));
    impl::session& target = d_impl->session_of(decoder);
    const size_t bits_per_call = service::request_writer::max_bits(target.via->caller);
    for (size_t first = 0; first < num_bits; first += bits_per_call) {
        const size_t count = std::min(bits_per_call, num_bits - first);
        d_impl->send(target, target.requests.enqueue(bits.data(), first, count, target.counter++,
                                                     first + count == num_bits ? mapping : 0));
    }
}

void decoder_client::reset(uint32_t decoder) {
    impl::session& target = d_impl->session_of(decoder);
    d_impl->send(target, target.requests.reset());
    target.counter = 0;
}

std::vector<uint8_t> decoder_client::get_corrections(uint32_t decoder, size_t num_observables,
                                                     bool reset) {
    impl::session& target = d_impl->session_of(decoder);
    const int32_t status = d_impl->await_get(target, target.requests.get(num_observables, reset));
    return d_impl->result_of(decoder, status, num_observables);
}

std::pair<std::vector<uint8_t>, float>
decoder_client::get_corrections_with_gap(uint32_t decoder, size_t num_observables, bool reset) {
    impl::session& target = d_impl->session_of(decoder);
    ring::caller::request request = target.requests.get(num_observables, reset);
    request.function_id = service::gap_id;
    const int32_t status = d_impl->await_get(target, request);
    float gap = 0;
    if (std::vector<uint8_t>& result = target.corrections; result.size() >= sizeof(gap)) {
        std::memcpy(&gap, &result[result.size() - sizeof(gap)], sizeof(gap));
        result.resize(result.size() - sizeof(gap));
    }
    return {d_impl->result_of(decoder, status, num_observables), gap};
}

std::optional<std::vector<uint8_t>>
decoder_client::get_logical_measurements(uint32_t decoder, size_t first, size_t count, bool reset) {
    impl::session& target = d_impl->session_of(decoder);
    const int32_t status =
        d_impl->await_get(target, target.requests.get_logical(first, count, reset));
    if (status == service::status::not_ready)
        return std::nullopt;
    return d_impl->result_of(decoder, status, count);
}

} // namespace gr::qec
