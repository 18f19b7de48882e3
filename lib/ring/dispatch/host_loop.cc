#include "ring/dispatch/dispatcher.h"
#include "util/cpu_cores.h"

#include <utility>

namespace gr::qec::ring {
namespace {

class host_loop final : public dispatcher {
public:
    explicit host_loop(const setting& given)
        : dispatcher(given), d_scratch(gpu::allocate_host(detail::scratch_bytes(given.shape))) {
        for (uint32_t index = 0; index < d_actions.size(); ++index) {
            const function_plan& function = given.plan.functions[index];
            if (const auto* graph = std::get_if<graph_function>(&d_actions[index]))
                route(function, with_desks(function, {.kind = detail::runner::graph},
                                           graph->num_workers, &graph->capture));
            else if (std::holds_alternative<host_function>(d_actions[index]))
                route(function, {.target = index, .kind = detail::runner::function});
            else
                refuse(function.name, "it needs a device dispatcher");
        }
        if (d_graphs.empty())
            return;
        d_desks = gpu::shared_region(d_graphs.size() * d_view.desks.stride);
        d_view.desks.own = d_desks.host();
        capture_graphs(d_desks.seen_by(*given.plan.device), gpu::graph::launcher::host);
        while (d_workers.size() < d_graphs.size())
            d_workers.push_back({given.plan.device->make_queue()});
    }

    ~host_loop() override { stop(); }

    void stop() override {
        d_thread = {};
        for (const worker& each : std::exchange(d_workers, {}))
            succeeds([&] { each.queue->finish(); });
    }

private:
    struct worker {
        std::unique_ptr<gpu::queue> queue;
        gpu::event_ptr probe;
    };

    template <class Step>
    bool succeeds(Step step) {
        try {
            step();
            return true;
        } catch (...) {
            d_setting.on_error(std::current_exception());
            return false;
        }
    }

    void run(pump* turned) override {
        new (d_scratch.get()) detail::loop_state(first_state());
        d_thread = std::jthread([this, turned](const std::stop_token& stop) {
            succeeds([&] { util::move_to(d_setting.plan.core); });
            if (d_view.channels.words != nullptr)
                serve(detail::loop<detail::channel_port>(d_view, d_scratch.get()), turned, stop);
            else
                serve(detail::loop<detail::slot_port>(d_view, d_scratch.get()), turned, stop);
        });
    }

    template <class Loop>
    void serve(const Loop& ring, pump* turned, const std::stop_token& stop) {
        detail::loop_state& state = ring.state();
        const util::core_claim core(d_setting.plan.core);
        for (detail::backoff pace(d_setting.plan.core.has_value()); !stop.stop_requested();) {
            const bool has_pumped = turned != nullptr && turned->turn();
            const detail::step next = ring.advance(true);
            if (next == detail::step::run) {
                run_guarded(std::get<host_function>(d_actions[state.to.target]), state.request);
                ring.answer();
            } else if (next == detail::step::start) {
                const uint32_t index = state.desk_index;
                if (!succeeds([&] { d_graphs[index]->launch(*d_workers[index].queue); }))
                    ring.give_up_on(index);
                ring.started();
            } else if (next == detail::step::idle && state.busy != 0) {
                look_for_faults(ring);
            }
            if (next == detail::step::idle && !has_pumped && core.is_shared())
                std::this_thread::yield();
            pace.after_poll(has_pumped || next != detail::step::idle, [&](auto time) {
                turned != nullptr ? turned->doze(time) : std::this_thread::sleep_for(time);
            });
        }
    }

    /// A graph that has failed never raises its flag. Only its queue knows.
    template <class Loop>
    void look_for_faults(const Loop& ring) {
        constexpr uint64_t period = 20'000'000;
        const uint64_t now = detail::nanoseconds();
        if (now < d_next_look)
            return;
        d_next_look = now + period;
        for (uint32_t index = 0; index < d_workers.size(); ++index) {
            worker& each = d_workers[index];
            const bool is_late = (ring.state().busy >> index & 1) != 0 &&
                                 now > ring.state().at_desks[index].began + period;
            if (is_late && !succeeds([&] {
                    if (!each.probe || each.probe->wait_for({}))
                        each.probe = each.queue->record();
                }))
                ring.give_up_on(index);
        }
    }

    gpu::memory d_scratch;
    gpu::shared_region d_desks{nullptr, 0};
    std::vector<worker> d_workers;
    uint64_t d_next_look = 0;
    std::jthread d_thread;
};

} // namespace

std::unique_ptr<dispatcher> make_host_loop(const dispatcher::setting& given) {
    return std::make_unique<host_loop>(given);
}

} // namespace gr::qec::ring
