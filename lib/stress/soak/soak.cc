// This file runs the stream soak. One long flowgraph runs throughout, to expose leaks and rare
// races. Beside it, short flowgraphs of many shapes start and stop one after another. Every stream
// ends at a checker block, which knows what each item must be.

#include "stress/soak/soak.h"

#include "gpu/placement.h"
#include "stream/supervise.h"
#include "stress/soak/soak_graph.h"

#include <fmt/format.h>

#include <future>
#include <thread>

namespace gr::qec::stress {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

/// A lap is as many items as a ring buffer holds. Each short flowgraph runs for this many laps, and
/// the long flowgraph for at least the number below.
constexpr uint64_t short_graph_laps = 24;
constexpr uint64_t min_long_graph_laps = 2;
constexpr auto poll_period = 5ms;

/// A running flowgraph and its watchdog. The constructor starts the flowgraph, and the destructor
/// stops it.
class monitored_graph {
public:
    monitored_graph(soak_graph graph, const soak_options& options)
        : d_graph(std::move(graph)), d_seed(options.seed), d_stall_timeout(options.stall_seconds) {
        d_graph.flowgraph->start();
        d_progress.assign(d_graph.checkers.size(), {0, clock::now()});
    }

    ~monitored_graph() {
        if (!d_has_stopped)
            stop_within_timeout();
    }

    /// Returns the number of items that the slowest checker has found correct. Throws
    /// std::runtime_error if a block has failed, or a checker has seen a wrong item or has stalled.
    uint64_t inspect() {
        try {
            stream::rethrow_failure(d_graph.flowgraph);
        } catch (const std::exception& error) {
            fail(error.what());
        }
        for (size_t index = 0; index < d_progress.size(); ++index) {
            const checker& sink = *d_graph.checkers[index];
            progress& seen = d_progress[index];
            if (const std::optional<std::string> fault = sink.first_fault())
                fail(fmt::format("at checker {}, {}", index, *fault));
            if (sink.num_correct() != seen.num_items)
                seen = {sink.num_correct(), clock::now()};
            else if (!d_has_stopped && clock::now() - seen.when > d_stall_timeout)
                fail(fmt::format("checker {} has stalled for {} s before item {}", index,
                                 d_stall_timeout.count(), seen.num_items));
        }
        return std::ranges::min(d_progress, {}, &progress::num_items).num_items;
    }

    bool has_lapped(uint64_t laps) { return inspect() >= laps * d_graph.lap_items; }

    /// Stops the flowgraph, and returns the result of a last inspect(). Throws if it does not stop.
    uint64_t finish() {
        if (!stop_within_timeout())
            fail(fmt::format("it has not stopped after {} s", d_stall_timeout.count()));
        return inspect();
    }

private:
    /// A checker's count of correct items, and the time when that last changed.
    struct progress {
        uint64_t num_items;
        clock::time_point when;
    };

    /// Stops the flowgraph, and returns whether it ended within the stall timeout. One that is
    /// stuck is left to a detached thread, which waits for it for ever.
    bool stop_within_timeout() {
        d_has_stopped = true;
        std::packaged_task<void()> stop([flowgraph = d_graph.flowgraph]() mutable {
            flowgraph->stop();
            std::exchange(flowgraph, nullptr)->wait();
        });
        const std::future<void> stopped = stop.get_future();
        std::thread stopper(std::move(stop));
        const bool has_stopped = stopped.wait_for(d_stall_timeout) == std::future_status::ready;
        has_stopped ? stopper.join() : stopper.detach();
        return has_stopped;
    }

    /// Throws std::runtime_error with the seed and the flowgraph's name, so that the fault can be
    /// reproduced.
    [[noreturn]] void fail(const std::string& what) const {
        throw std::runtime_error(
            fmt::format("the soak with seed {} failed in {}: {}", d_seed, d_graph.name, what));
    }

    soak_graph d_graph;
    const uint64_t d_seed;
    const seconds d_stall_timeout;
    std::vector<progress> d_progress;
    bool d_has_stopped = false;
};

} // namespace

soak_report soak(const soak_options& options, const std::function<void(const soak_report&)>& tick) {
    gpu::device& device = *gpu::open_members(options.stream.device).front();
    const auto memory = [&] {
        return memory_use{gpu::memory_in_use(gpu::host_device()),
                          device.is_cuda() ? gpu::memory_in_use(device) : 0};
    };
    monitored_graph long_running(
        long_graph(options.stream, options.seed, options.chain, options.branches), options);
    const clock::time_point began = clock::now();
    soak_report report;
    const auto keep_longest = [](double& longest, clock::time_point since) {
        longest = std::max(longest, seconds(clock::now() - since).count());
    };
    do {
        clock::time_point step_began = clock::now();
        {
            monitored_graph short_lived(
                short_graph(options.stream.device, options.seed, report.short_graphs), options);
            keep_longest(report.max_start_seconds, step_began);
            while (!short_lived.has_lapped(short_graph_laps)) {
                report.long_graph_items = long_running.inspect();
                report.seconds = seconds(clock::now() - began).count();
                tick(report);
                std::this_thread::sleep_for(poll_period);
            }
            step_began = clock::now();
            report.short_graph_items += short_lived.finish();
            ++report.short_graphs;
        }
        keep_longest(report.max_stop_seconds, step_began);
        report.late = memory();
        report.seconds = seconds(clock::now() - began).count();
        if (report.early.host_bytes == 0 && report.seconds >= options.seconds / 10)
            report.early = report.late;
    } while (report.seconds < options.seconds || !long_running.has_lapped(min_long_graph_laps));
    report.long_graph_items = long_running.finish();
    return report;
}

} // namespace gr::qec::stress
