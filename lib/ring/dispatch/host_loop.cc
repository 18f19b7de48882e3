// The host dispatcher: one thread that polls a ring with the loop of detail/loop.h. It runs host
// functions inline, and launches a CUDA graph for each call of a graph function. An in-flight slot
// is where a dispatcher keeps a call that it has passed to a graph, a kernel or a thread.

#include "ring/dispatch/dispatcher.h"
#include "util/cpu_cores.h"

#include <utility>

namespace gr::qec::ring {
namespace {

/// A dispatcher whose loop runs on a host thread. Each graph worker has an in-flight slot in pinned
/// memory and a queue of its own, so that graphs run side by side.
class host_loop_dispatcher final : public dispatcher {
public:
    explicit host_loop_dispatcher(const config& setup)
        : dispatcher(setup), d_scratch(gpu::allocate_host(detail::scratch_bytes(setup.shape))) {
        for (uint32_t index = 0; index < d_actions.size(); ++index) {
            const function_plan& function = setup.plan.functions[index];
            if (const auto* graph = std::get_if<graph_function>(&d_actions[index]))
                route(function, with_inflight_slots(function, {.kind = detail::executor::graph},
                                                    graph->num_workers));
            else if (std::holds_alternative<host_function>(d_actions[index]))
                route(function, {.target = index, .kind = detail::executor::function});
            else
                refuse(function.name, "it needs a device dispatcher");
        }
        if (d_graphs.empty())
            return;
        d_inflight_memory = gpu::shared_region(d_graphs.size() * d_view.inflight.stride);
        d_view.inflight.for_dispatcher = d_inflight_memory.host();
        d_view.inflight.for_workers = d_inflight_memory.seen_by(*setup.plan.device);
        d_graphs = capture_graphs(d_actions, gpu::graph::launcher::host);
        while (d_workers.size() < d_graphs.size())
            d_workers.push_back({setup.plan.device->make_queue()});
    }

    ~host_loop_dispatcher() override { stop(); }

    void stop() override {
        d_thread = {};
        for (const worker& graph_worker : std::exchange(d_workers, {}))
            succeeds([&] { graph_worker.queue->finish(); });
    }

    void rebind(const std::function<bool()>& is_cancelled) override {
        if (d_workers.empty())
            return;
        bindings other;
        other.graphs = capture_graphs(remake_actions(other.kept), gpu::graph::launcher::host);
        bindings& old = d_retired.emplace_back(std::move(other));
        std::vector<gpu::event_ptr> last_launches;
        {
            const std::lock_guard lock(d_launch_mutex);
            std::swap(d_graphs, old.graphs);
            std::swap(d_kept, old.kept);
            for (const worker& graph_worker : d_workers)
                last_launches.push_back(graph_worker.queue->record());
        }
        for (const gpu::event_ptr& launch : last_launches)
            for (; !launch->wait_for({}); std::this_thread::sleep_for(std::chrono::milliseconds(1)))
                if (is_cancelled())
                    return;
        d_retired.clear();
    }

private:
    /// The graphs of one invocation of the handlers, and the memory that they use.
    struct bindings {
        std::vector<gpu::memory> kept;
        graph_list graphs;
    };

    /// The queue on which one in-flight slot's graph is launched.
    struct worker {
        std::unique_ptr<gpu::queue> queue;
        /// An event recorded behind a late graph, through which a failure of the queue shows.
        gpu::event_ptr probe;
    };

    /// Runs `step`. If it throws, this reports the error and returns false.
    template <class Step>
    bool succeeds(Step step) {
        try {
            step();
            return true;
        } catch (...) {
            d_config.on_error(std::current_exception());
            return false;
        }
    }

    void run(progress_loop* progress) override {
        new (d_scratch.get()) detail::loop_state(initial_state());
        d_thread = std::jthread([this, progress](const std::stop_token& stop) {
            succeeds([&] { util::pin_thread(d_config.plan.core); });
            if (d_view.channels.words != nullptr)
                serve(detail::loop<detail::channel_port>(d_view, d_scratch.get()), progress, stop);
            else
                serve(detail::loop<detail::slot_port>(d_view, d_scratch.get()), progress, stop);
        });
    }

    /// Runs the loop on this thread until a stop is requested. If `progress` is not null, the
    /// thread also moves the transport's frames.
    template <class Loop>
    void serve(const Loop& ring, progress_loop* progress, const std::stop_token& stop) {
        detail::loop_state& state = ring.state();
        const util::spinning_thread_guard core(d_config.plan.core);
        for (detail::backoff poll_backoff(d_config.plan.core.has_value());
             !stop.stop_requested();) {
            const bool has_forwarded = progress != nullptr && progress->make_progress();
            const detail::step next = ring.advance(true);
            if (next == detail::step::run) {
                run_guarded(std::get<host_function>(d_actions[state.to.target]), state.request);
                ring.answer();
            } else if (next == detail::step::start) {
                const uint32_t index = state.inflight_index;
                const std::lock_guard lock(d_launch_mutex);
                if (!succeeds([&] { d_graphs[index]->launch(*d_workers[index].queue); }))
                    ring.fail_inflight_call(index);
                ring.started();
            } else if (next == detail::step::idle && state.busy != 0) {
                check_for_faults(ring);
            }
            if (next == detail::step::idle && !has_forwarded && core.is_core_shared())
                std::this_thread::yield();
            poll_backoff.after_poll(has_forwarded || next != detail::step::idle, [&](auto time) {
                if (progress != nullptr)
                    progress->wait_for_frame(time);
                else if (d_source != nullptr && state.busy == 0)
                    d_source->await_request(time);
                else
                    std::this_thread::sleep_for(time);
            });
        }
    }

    /// Fails the calls whose graphs have failed. Such a graph never marks its call as finished, and
    /// only its queue knows. So every 20 ms, this probes the queues of calls older than that.
    template <class Loop>
    void check_for_faults(const Loop& ring) {
        constexpr uint64_t period = 20'000'000;
        const uint64_t now = detail::nanoseconds();
        if (now < d_next_fault_check)
            return;
        d_next_fault_check = now + period;
        const std::lock_guard lock(d_launch_mutex);
        for (uint32_t index = 0; index < d_workers.size(); ++index) {
            worker& graph_worker = d_workers[index];
            const bool is_late = (ring.state().busy >> index & 1) != 0 &&
                                 now > ring.state().inflight_calls[index].began + period;
            if (is_late && !succeeds([&] {
                    if (!graph_worker.probe || graph_worker.probe->wait_for({}))
                        graph_worker.probe = graph_worker.queue->record();
                }))
                ring.fail_inflight_call(index);
        }
    }

    /// The loop's state, and its buffers for a request and a reply.
    gpu::memory d_scratch;
    gpu::shared_region d_inflight_memory{nullptr, 0};
    /// What rebind() has replaced, for as long as a worker may still use it.
    std::vector<bindings> d_retired;
    /// Guards the graphs and the workers' queues between the loop and rebind().
    std::mutex d_launch_mutex;
    /// There is one worker for each in-flight slot.
    std::vector<worker> d_workers;
    /// The time, in nanoseconds, before which check_for_faults() does nothing.
    uint64_t d_next_fault_check = 0;
    std::jthread d_thread;
};

} // namespace

std::unique_ptr<dispatcher> make_host_loop(const dispatcher::config& setup) {
    return std::make_unique<host_loop_dispatcher>(setup);
}

} // namespace gr::qec::ring
