#include "service/requests.h"
#include "util/bits.h"

#include <gnuradio/qec/service/decoder_client.h>

#include <fmt/format.h>

#include <deque>
#include <utility>

namespace gr::qec {

class decoder_client::pipes {
public:
    struct session;

    struct pipe {
        ring::caller link;
        /// Whose each open call is, and which function.
        std::deque<std::pair<session*, uint32_t>> open;
    };

    struct session {
        pipe* through;
        service::request_writer requests;
        uint64_t counter = 0;
        /// The first that was not 0, since the last get or reset.
        int32_t status = 0;
        std::vector<uint8_t> corrections;
    };

    pipes(std::string endpoint, decoder_client_options options)
        : d_endpoint(std::move(endpoint)), d_options(std::move(options)) {
        if (!(d_options.timeout > 0))
            throw std::invalid_argument("timeout must be above 0");
        pipe_to(d_endpoint);
        for (const auto& [decoder, own] : d_options.endpoints)
            pipe_to(own);
    }

    session& of(uint32_t decoder) {
        if (const auto found = d_sessions.find(decoder); found != d_sessions.end())
            return found->second;
        const auto own = d_options.endpoints.find(decoder);
        pipe& through = pipe_to(own != d_options.endpoints.end() ? own->second : d_endpoint);
        return d_sessions.emplace(decoder, session{&through, service::request_writer(decoder)})
            .first->second;
    }

    void send(session& from, const ring::caller::request& request) const {
        while (!from.through->link.try_send(request))
            poll(*from.through);
        from.through->link.pause(true, nullptr);
        from.through->open.emplace_back(&from, request.function_id);
    }

    void poll(pipe& through) const {
        const auto reply = through.link.try_receive();
        if (reply) {
            const auto [of, function] = through.open.front();
            through.open.pop_front();
            if (of->status == 0 || function == service::reset_id)
                of->status = reply->status;
            if (function == service::get_id)
                of->corrections.assign(reply->result.begin(), reply->result.end());
        }
        through.link.pause(reply.has_value(), [this] {
            if (d_options.while_waiting)
                d_options.while_waiting();
            return false;
        });
    }

private:
    pipe& pipe_to(const std::string& endpoint) {
        if (const auto found = d_pipes.find(endpoint); found != d_pipes.end())
            return found->second;
        const std::chrono::duration<double> timeout(d_options.timeout);
        return d_pipes.emplace(endpoint, pipe{{ring::connect_to(endpoint), timeout}, {}})
            .first->second;
    }

    const std::string d_endpoint;
    const decoder_client_options d_options;
    std::map<std::string, pipe> d_pipes;
    std::map<uint32_t, session> d_sessions;
};

decoder_client::decoder_client(const std::string& endpoint, const decoder_client_options& options)
    : d_pipes(std::make_unique<pipes>(endpoint, options)) {}
decoder_client::decoder_client(decoder_client&&) noexcept = default;
decoder_client& decoder_client::operator=(decoder_client&&) noexcept = default;
decoder_client::~decoder_client() = default;

void decoder_client::enqueue(uint32_t decoder, std::span<const uint8_t> bits, size_t num_bits) {
    if (num_bits == 0 || bits.size() < util::packed_bytes(num_bits))
        throw std::invalid_argument(
            fmt::format("cannot enqueue {} bits from {} bytes", num_bits, bits.size()));
    pipes::session& of = d_pipes->of(decoder);
    const size_t most = service::request_writer::most_bits(of.through->link);
    for (size_t first = 0; first < num_bits; first += most)
        d_pipes->send(of, of.requests.enqueue(bits.data(), first, std::min(most, num_bits - first),
                                              of.counter++));
}

void decoder_client::reset(uint32_t decoder) {
    pipes::session& of = d_pipes->of(decoder);
    d_pipes->send(of, of.requests.reset());
    of.counter = 0;
}

std::vector<uint8_t> decoder_client::get_corrections(uint32_t decoder, size_t num_observables,
                                                     bool reset) {
    pipes::session& of = d_pipes->of(decoder);
    d_pipes->send(of, of.requests.get(num_observables, reset));
    while (!of.through->open.empty())
        d_pipes->poll(*of.through);
    if (const int32_t status = std::exchange(of.status, 0))
        throw call_error(fmt::format("decoder {} gave {}", decoder, service::meaning_of(status)),
                         status);
    service::check_corrections(of.corrections, num_observables);
    return of.corrections;
}

} // namespace gr::qec
