// This file implements the ring soak, a long-running stress test of the ring path.
//
// Four sources send calls through one shared-memory ring, which a host dispatcher and a device
// dispatcher both serve. Each call goes to one of five functions, which run in different ways but
// all extend a running hash of that source's calls. Checkers recompute the hash, so they notice any
// call that is lost, repeated or reordered. Another client sends malformed frames meanwhile. At the
// end, the ring's counters must match exactly what was sent.

#include "stress/ring_soak.h"

#include "blocks/ring_wiring.h"
#include "gpu/for_each.h"
#include "stream/supervise.h"
#include "stress/ring_soak_blocks.h"

#include <gnuradio/qec/blocks/copy.h>
#include <gnuradio/qec/blocks/device_dispatcher.h>
#include <gnuradio/qec/blocks/host_dispatcher.h>
#include <gnuradio/qec/blocks/ring_client.h>
#include <gnuradio/qec/blocks/ring_handler.h>
#include <gnuradio/qec/ring/device_functions.h>
#include <gnuradio/qec/stream/run.h>

namespace gr::qec::stress {
namespace {

/// The ring starts counting here, so that its counters and request ids pass 2^32 early in every
/// run.
constexpr uint64_t first_ring_count = (uint64_t{1} << 32) - 512;

/// A client that sends each kind of malformed frame in turn, and checks that each is refused. A
/// round is one frame of each kind.
class bad_frame_client {
public:
    static constexpr size_t num_kinds = 5;

    explicit bad_frame_client(const std::string& endpoint)
        : d_connection(ring::connect_to(endpoint)) {}

    uint64_t num_sent() const { return d_num_sent; }
    /// Returns whether a whole number of rounds has been sent and answered. The kind that gets no
    /// reply comes first in a round, so the last reply shows that the ring has seen every frame.
    bool is_between_rounds() const { return d_num_sent % num_kinds == 0 && d_awaited.empty(); }

    /// Takes one reply, if there is any. Throws std::runtime_error unless it refuses the oldest
    /// unanswered frame.
    void poll() {
        const std::span<const uint8_t> reply = d_connection->try_receive();
        if (reply.empty())
            return;
        const ring::detail::header reply_header = ring::detail::header_of(reply.data());
        if (d_awaited.empty() || reply_header.request_id != d_awaited.front() ||
            reply_header.num_bytes != 0 || reply_header.code != ring::status::bad_request)
            throw std::runtime_error(fmt::format("bad frame {} got status {}",
                                                 reply_header.request_id, reply_header.code));
        d_awaited.pop_front();
    }

    /// Sends the next frame, unless the ring is full.
    void send() {
        using namespace ring::detail;
        const uint32_t slot_bytes = d_connection->shape().slot_bytes;
        const uint32_t known_function = ring::function_id(
            soak_functions[d_num_sent / num_kinds % std::size(soak_functions)].name);
        const auto id = static_cast<uint32_t>(d_num_sent);
        // Each kind is a header and the length to send. In order, they have a wrong magic, a cut
        // header, more bytes than a slot, fewer bytes than the header claims, and an unknown
        // function.
        const std::pair<header, uint32_t> kinds[num_kinds] = {
            {{reply_magic, known_function, 16, id, 0}, header_bytes + 16},
            {{request_magic, known_function, 0, id, 0}, header_bytes - 4},
            {{request_magic, known_function, slot_bytes, id, 0}, header_bytes + slot_bytes},
            {{request_magic, known_function, 16, id, 0}, header_bytes + 12},
            {{request_magic, ring::function_id("nobody's"), 16, id, 0}, header_bytes + 16}};
        const auto& [bad, length] = kinds[d_num_sent % num_kinds];
        std::vector<uint8_t> frame(size_t{2} * slot_bytes);
        set_header(frame.data(), bad);
        if (!d_connection->try_send({frame.data(), length}))
            return;
        if (bad.magic == request_magic)
            d_awaited.push_back(id);
        ++d_num_sent;
    }

private:
    const std::unique_ptr<ring::connection> d_connection;
    uint64_t d_num_sent = 0;
    /// The request ids of the frames whose replies have not come yet, oldest first.
    std::deque<uint32_t> d_awaited;
};

/// The soak's flowgraph, and the loop that supervises it.
class ring_soak {
public:
    explicit ring_soak(const ring_soak_options& options)
        : d_options(options), d_schedule(std::make_shared<soak_schedule>()),
          d_transport(
              ring_transport::make("shm", {{fmt::format("--first-count={}", first_ring_count)}})),
          d_host(host_dispatcher::make({options.device})),
          d_device(device_dispatcher::make({options.device})) {
        d_schedule->seed = options.seed;
        d_schedule->num_calls = util::ceil_div<uint64_t>(options.num_calls, num_soak_sources);
        d_schedule->period = std::clamp<uint64_t>(d_schedule->num_calls / 4, 100, 50'000);
        d_schedule->num_sparse = std::min<uint64_t>(d_schedule->period / 10, 100);
        add_handlers();
        for (size_t source = 0; source < num_soak_sources; ++source)
            add_branch(source);
    }

    /// Runs the soak to its end, and throws at the first fault.
    ring_soak_report run(const std::function<void(const ring_soak_report&)>& tick) {
        d_flowgraph->start();
        try {
            watch(tick);
        } catch (...) {
            d_flowgraph->stop();
            wait(d_flowgraph);
            throw;
        }
        d_schedule->may_end = true;
        wait(d_flowgraph);
        d_report.host = d_host->counters();
        d_report.device = d_device->counters();
        check_counts();
        return d_report;
    }

private:
    /// Connects the dispatchers to the ring, and gives them a handler for each of soak_functions.
    void add_handlers() {
        using set = ring::device_functions<chained_call, chained_block>;
        const chained_call on_device{
            reinterpret_cast<call_chain*>(d_chains.seen_by(gpu::open_device(d_options.device)))};
        const auto enqueue = [on_device](gpu::queue& queue, ring::call* request) {
            gpu::enqueue_each(queue, 1, chained_node{on_device, request});
        };
        const ring::action actions[std::size(soak_functions)] = {
            ring::host_function(chained_call{reinterpret_cast<call_chain*>(d_chains.host())}),
            ring::graph_function{enqueue, 3}, set::bind(on_device),
            set::bind(chained_block{on_device}),
            ring::kernel_function{
                "chain", {{"chain", ring::make_resident_kernel(chained_step{on_device})}}, 2}};
        for (const soak_function& function : soak_functions) {
            const auto make_action = [action = actions[&function - soak_functions]](
                                         const ring::site&) { return action; };
            d_flowgraph->msg_connect(function.is_on_host ? block_sptr(d_host) : d_device,
                                     calls_port, ring_handler::make(function.name, make_action),
                                     calls_port);
        }
        d_flowgraph->msg_connect(d_transport, ring_port, d_host, ring_port);
        d_flowgraph->msg_connect(d_transport, ring_port, d_device, ring_port);
    }

    /// Adds one source, its ring client and two checkers. The calls pass through the device on
    /// their way to the ring. One checker reads the results directly, and the other through the
    /// device.
    void add_branch(size_t source) {
        const stream_options placement{d_options.device, 256 << 10};
        const size_t call_bytes = call_source::itemsize(source);
        const size_t result_bytes = result_checker::itemsize(source);
        const auto checker = [&] {
            return gnuradio::make_block_sptr<result_checker>(d_schedule, source);
        };
        const block_sptr client = ring_client::make(
            "", call_bytes, result_bytes, {.key = source, .timeout = d_options.stall_seconds});
        const block_sptr chain[] = {gnuradio::make_block_sptr<call_source>(d_schedule, source),
                                    copy::make(call_bytes, placement), client,
                                    copy::make(result_bytes, placement), checker()};
        for (size_t index = 1; index < std::size(chain); ++index)
            d_flowgraph->connect(chain[index - 1], 0, chain[index], 0);
        d_flowgraph->connect(client, 0, checker(), 0);
        d_flowgraph->msg_connect(client, ring_port, d_transport, ring_port);
    }

    /// Sends the malformed frames and reports progress, until every result has been checked. Throws
    /// if the flowgraph fails or stalls.
    void watch(const std::function<void(const ring_soak_report&)>& tick) {
        const auto began = std::chrono::steady_clock::now();
        stream::rethrow_failure(d_flowgraph);
        bad_frame_client bad(d_transport->endpoint());
        for (double last_progress = 0;;
             std::this_thread::sleep_for(std::chrono::microseconds(500))) {
            stream::rethrow_failure(d_flowgraph);
            const uint64_t checked = d_schedule->min_checked();
            d_report.seconds =
                std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
            if (std::exchange(d_report.num_calls, num_soak_sources * checked) !=
                num_soak_sources * checked)
                last_progress = d_report.seconds;
            if (d_report.seconds > last_progress + d_options.stall_seconds)
                throw std::runtime_error(fmt::format("it has stalled for {} s after {} calls",
                                                     d_options.stall_seconds, d_report.num_calls));
            // When the time is up, the run is cut at the end of a period. The sparse calls make the
            // sources wait for the checkers, so no source has passed this count.
            if (d_report.seconds > d_options.seconds)
                d_schedule->num_calls =
                    std::min(d_schedule->num_calls.load(),
                             util::round_up(checked + d_schedule->period / 2, d_schedule->period));
            bad.poll();
            const bool has_all = checked == d_schedule->num_calls && bad.num_sent() > 0;
            if (has_all && bad.is_between_rounds())
                return;
            if (!has_all || bad.num_sent() % bad_frame_client::num_kinds != 0)
                bad.send();
            d_report.num_bad_frames = bad.num_sent();
            tick(d_report);
        }
    }

    /// Throws std::runtime_error unless the counters of the ring and the dispatchers match what was
    /// sent.
    void check_counts() const {
        uint64_t on_host = 0;
        for (size_t source = 0; source < num_soak_sources; ++source)
            for (uint64_t call = 0; call < d_schedule->num_calls; ++call)
                on_host += d_schedule->function_of(source, call).is_on_host ? 1 : 0;
        const uint64_t on_device = d_report.num_calls - on_host;
        const uint64_t num_per_kind = d_report.num_bad_frames / bad_frame_client::num_kinds;
        const ring::counters totals = d_transport->counters();
        const std::tuple<const char*, uint64_t, uint64_t> counts[] = {
            {"host calls", d_report.host.calls, on_host},
            {"device calls", d_report.device.calls, on_device},
            {"host skips", d_report.host.skipped, on_device},
            {"device skips", d_report.device.skipped, on_host + d_report.num_bad_frames},
            {"failed calls", totals.failed_calls, 0},
            {"short frames", totals.short_frames, num_per_kind},
            {"oversize frames", totals.oversize_frames, num_per_kind},
            {"truncated frames", totals.truncated_frames, num_per_kind},
            {"bad magics", totals.bad_magic_frames, num_per_kind},
            {"unknown frames", totals.unknown_frames, num_per_kind}};
        for (const auto& [what, counted, expected] : counts)
            if (counted != expected)
                throw std::runtime_error(
                    fmt::format("{} {} were counted, not {}", counted, what, expected));
    }

    const ring_soak_options d_options;
    /// The running hash of each source, in memory that the host and the device both use.
    gpu::shared_region d_chains{num_soak_sources * sizeof(call_chain)};
    const std::shared_ptr<soak_schedule> d_schedule;
    const ring_transport::sptr d_transport;
    const host_dispatcher::sptr d_host;
    const device_dispatcher::sptr d_device;
    const top_block_sptr d_flowgraph = make_top_block("ring soak");
    ring_soak_report d_report;
};

} // namespace

ring_soak_report soak_ring(const ring_soak_options& options,
                           const std::function<void(const ring_soak_report&)>& tick) {
    ring_soak ring(options);
    try {
        return ring.run(tick);
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(
            fmt::format("the ring soak with seed {} failed: {}", options.seed, error.what()));
    }
}

} // namespace gr::qec::stress
