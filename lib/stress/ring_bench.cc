// This file implements two benchmarks of the ring path. time_echoes() times single calls through a
// transport, a dispatcher and an echo handler. pass_messages() times messages between persistent
// kernels.

#include "blocks/ring_wiring.h"
#include "ring/common/settings.h"
#include "ring/transport/slot_ring.h"
#include "stream/supervise.h"
#include "stress/ring_kernels.h"
#include "stress/round_trips.h"

#include <gnuradio/qec/blocks/device_dispatcher.h>
#include <gnuradio/qec/blocks/echo_handler.h>
#include <gnuradio/qec/blocks/host_dispatcher.h>
#include <gnuradio/qec/stream/run.h>

namespace gr::qec::stress {
namespace {

using ring::detail::header_bytes;

/// The client's end of a bare_ring. It writes requests straight into the slots and reads replies
/// from them, as a provider's network card would. It has one call in flight at a time.
class bare_client final : public ring::connection {
public:
    explicit bare_client(const ring::detail::slots_view& ring)
        : d_ring(ring), d_reply(ring.shape.buffer_bytes()) {}

    const ring::detail::geometry& shape() const override { return d_ring.shape; }
    uint32_t window() const override { return 1; }
    std::optional<std::string> failure_reason() override { return {}; }

    bool try_send(std::span<const uint8_t> frame) override {
        if (gpu::detail::acquire(d_ring.rx_flags[d_slot]) != 0)
            return false;
        uint8_t* slot = d_ring.rx_data + d_slot * d_ring.rx_stride;
        std::ranges::copy(frame, slot);
        gpu::detail::release(d_ring.rx_flags[d_slot], reinterpret_cast<uint64_t>(slot));
        return true;
    }

    std::span<const uint8_t> try_receive() override {
        if (gpu::detail::acquire(d_ring.tx_flags[d_slot]) == 0)
            return {};
        const uint8_t* slot = d_ring.tx_data + d_slot * d_ring.tx_stride;
        const uint32_t length = header_bytes + ring::detail::header_of(slot).num_bytes;
        std::copy_n(slot, length, d_reply.data());
        gpu::detail::release(d_ring.tx_flags[d_slot], 0);
        d_slot = (d_slot + 1) % d_ring.shape.num_slots;
        return {d_reply.data(), length};
    }

private:
    const ring::detail::slots_view d_ring;
    std::vector<uint8_t> d_reply;
    /// The slot of the call in flight, or of the next call.
    uint32_t d_slot = 0;
};

/// A ring in CUDA-Q's slot layout, with no network or thread behind it. To a dispatcher it looks
/// like a third party's provider with CUDA-Q's default sizes.
class bare_ring final : public ring::transport {
public:
    ring::detail::geometry shape() const override { return {8, ring::default_slot_bytes, 0}; }
    std::string endpoint() const override { return "transport=layout"; }
    std::unique_ptr<ring::connection> open_connection() override {
        return std::make_unique<bare_client>(slots(gpu::host_device()));
    }
    ring::detail::slots_view slots(gpu::device& reader) override {
        ring::detail::slots_view view = d_ring.seen_by(reader);
        view.lengths = nullptr;
        return view;
    }
    void launch(std::optional<unsigned> /*core*/) override {}
    bool is_drained() const override { return true; }
    void disconnect() override {}

private:
    ring::slot_ring d_ring{shape()};
};

/// Sends an echo request whose payload depends on `number`, and spins until the reply comes. Throws
/// std::runtime_error if the reply is wrong.
void echo_once(ring::connection& client, uint32_t number) {
    constexpr uint32_t id = ring::function_id("echo");
    struct {
        ring::detail::header header;
        uint64_t words[echo_bytes / sizeof(uint64_t)];
    } frame{{ring::detail::request_magic, id, echo_bytes, number, number}, {}};
    uint64_t word = number;
    for (uint64_t& element : frame.words)
        element = word = word * 0x9E3779B97F4A7C15 + 1;
    spin_until([&] {
        return client.try_send({reinterpret_cast<uint8_t*>(&frame), sizeof(frame)});
    });
    std::span<const uint8_t> reply;
    spin_until([&] { return !(reply = client.try_receive()).empty(); });
    frame.header.magic = ring::detail::reply_magic;
    frame.header.code = ring::status::ok;
    if (reply.size() < sizeof(frame) || std::memcmp(reply.data(), &frame, sizeof(frame)) != 0)
        throw std::runtime_error("echo " + std::to_string(number) + " came back wrong");
}

} // namespace

round_trips time_echoes(const echo_setup& setup, double seconds) {
    const core_pair cores;
    std::unique_ptr<ring::connection> client;
    const auto open = [&] {
        std::unique_ptr<ring::transport> opened = setup.ring == "layout"
                                                      ? std::make_unique<bare_ring>()
                                                      : ring::open_transport(setup.ring, {});
        client = opened->open_connection();
        return opened;
    };
    const ring_transport::sptr transport = make_ring_transport(open, {.core = cores.server});
    const block_sptr dispatcher =
        setup.is_host_dispatcher ? block_sptr(host_dispatcher::make({setup.device, cores.server}))
                                 : device_dispatcher::make({setup.device});
    const top_block_sptr flowgraph = make_top_block("bench");
    flowgraph->msg_connect(transport, ring_port, dispatcher, ring_port);
    flowgraph->msg_connect(dispatcher, calls_port, echo_handler::make("echo", {.mode = setup.mode}),
                           calls_port);
    flowgraph->start();
    round_trips result;
    std::exception_ptr error;
    try {
        stream::rethrow_failure(flowgraph);
        result =
            time_round_trips(cores, seconds, [&](uint32_t number) { echo_once(*client, number); });
    } catch (const std::exception&) {
        error = std::current_exception();
    }
    // If the flowgraph has failed, wait() throws its error, which says more than the client's.
    flowgraph->stop();
    wait(flowgraph);
    if (error)
        std::rethrow_exception(error);
    result.counters = transport->counters();
    return result;
}

ping_pong_result pass_messages(const std::string& device, uint64_t count, uint64_t max_in_flight) {
    using clock = std::chrono::steady_clock;
    constexpr const char* names[] = {"first", "second", "third"};
    constexpr uint32_t capacity = 8;
    gpu::device& target = gpu::open_device(device);
    gpu::shared_region order_error(sizeof(uint32_t));
    ring::routing_table::builder kernels;
    for (size_t index = 0; index < std::size(names); ++index) {
        ping_pong_kernel step{.is_first = index == 0,
                              .count = count,
                              .max_in_flight = max_in_flight,
                              .order_error =
                                  reinterpret_cast<uint32_t*>(order_error.seen_by(target))};
        std::strncpy(step.next, names[(index + 1) % std::size(names)], sizeof(step.next) - 1);
        kernels.add({names[index], ring::make_resident_kernel(step), capacity, sizeof(uint64_t)});
    }
    ring::routing_table table = kernels.build(target);
    const clock::time_point began = clock::now();
    table.start();
    clock::time_point last_progress = clock::now();
    // The loop ends when all messages have returned, or when none has for 10 s.
    for (uint64_t seen = 0; seen < count;
         std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
        if (const uint64_t now = table.report(names[0]).num_received;
            std::exchange(seen, now) != now)
            last_progress = clock::now();
        else if (clock::now() - last_progress > std::chrono::seconds(10))
            break;
    }
    table.stop();
    ping_pong_result result{std::chrono::duration<double>(last_progress - began).count(), 0};
    for (const char* name : names) {
        const ring::kernel_report report = table.report(name);
        if (report.num_received != count || report.num_sent != count || *order_error.host() != 0)
            throw std::runtime_error(fmt::format(
                "the kernel '{}' got {} and sent {} of {} messages, {}", name, report.num_received,
                report.num_sent, count, *order_error.host() != 0 ? "out of order" : "in order"));
        result.num_pushed_back += report.num_pushed_back;
    }
    return result;
}

} // namespace gr::qec::stress
