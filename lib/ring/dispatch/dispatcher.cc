// Implements what host and device dispatchers share: invoking the handlers, collecting the routes,
// reserving the in-flight slots in which workers hold their calls, and capturing the workers' CUDA
// graphs.

#include "ring/dispatch/dispatcher.h"

#include "gpu/for_each.h"

#include <fmt/format.h>

namespace gr::qec::ring {
namespace {

/// Returns the function that enqueues the work of an action's graph, or null if it has no graph.
const std::function<void(gpu::queue&, call*)>* graph_work_of(const action& served) {
    if (const auto* graph = std::get_if<graph_function>(&served))
        return &graph->capture;
    const auto* function = std::get_if<device_function>(&served);
    return function != nullptr && function->sequel ? &function->sequel : nullptr;
}

} // namespace

std::unique_ptr<dispatcher> dispatcher::make(const config& setup) {
    return setup.plan.is_host ? make_host_loop(setup) : make_device_loop(setup);
}

dispatcher::dispatcher(const config& setup)
    : d_config(setup), d_loop_device(setup.plan.is_host ? gpu::host_device() : *setup.plan.device),
      d_trace(setup.trace->open(d_loop_device)) {
    const dispatcher_plan& plan = d_config.plan;
    if (plan.functions.empty())
        throw std::invalid_argument(plan.name + " has no handler: connect one to its port 'calls'");
    d_actions = make_actions(d_kept);
    d_view.published_counters = d_trace.published_counters;
    d_view.log = d_trace.log;
    // An in-flight slot is followed by a copy of the request and a buffer for the reply.
    d_view.inflight.stride = sizeof(detail::inflight_slot) + 2 * size_t{setup.shape.buffer_bytes()};
}

void dispatcher::refuse(const std::string& function, std::string_view why) const {
    throw std::invalid_argument(
        fmt::format("{} cannot serve '{}': {}", d_config.plan.name, function, why));
}

/// Invokes the handlers, which add what they need to `kept`, and returns their actions. An action
/// is a handler's code in the form that runs on this dispatcher.
std::vector<action> dispatcher::make_actions(std::vector<gpu::memory>& kept) const {
    const dispatcher_plan& plan = d_config.plan;
    std::vector<action> actions;
    actions.reserve(plan.functions.size());
    for (const function_plan& function : plan.functions)
        actions.push_back(function.make_action({*plan.device, plan.is_host, kept}));
    return actions;
}

/// Invokes the handlers again while the ring runs, and returns their new actions, whose forms must
/// not have changed.
std::vector<action> dispatcher::remake_actions(std::vector<gpu::memory>& kept) const {
    std::vector<action> actions = make_actions(kept);
    for (size_t index = 0; index < actions.size(); ++index) {
        const action& before = d_actions[index];
        if (actions[index].index() != before.index() ||
            std::holds_alternative<kernel_function>(before) ||
            (graph_work_of(actions[index]) == nullptr) != (graph_work_of(before) == nullptr))
            refuse(d_routes[index].function, "its form cannot change while the ring runs");
    }
    return actions;
}

/// Reserves `count` new in-flight slots, and returns `to` with their range.
detail::route dispatcher::with_inflight_slots(const function_plan& function, detail::route to,
                                              unsigned count) {
    const size_t first = d_graphs.size();
    if (count == 0 || count > detail::max_inflight_slots - first)
        refuse(function.name,
               fmt::format("a handler needs a worker, and a dispatcher has {} in all",
                           detail::max_inflight_slots));
    d_graphs.resize(first + count);
    to.first_inflight = first;
    to.num_inflight = count;
    return to;
}

/// Adds a function's route, with this dispatcher as its owner.
void dispatcher::route(const function_plan& function, detail::route to) {
    to.owner = d_config.index;
    d_routes.push_back({function.name, function.key, to, function.accepts_truncated_frames});
}

dispatcher::graph_list dispatcher::capture_graphs(const std::vector<action>& actions,
                                                  gpu::graph::launcher by) const {
    graph_list graphs(d_graphs.size());
    for (size_t function = 0; function < actions.size(); ++function) {
        const auto* work = graph_work_of(actions[function]);
        const detail::route& to = d_routes[function].to;
        for (size_t worker = 0; work != nullptr && worker < to.num_inflight; ++worker) {
            const size_t index = to.first_inflight + worker;
            auto* slot = reinterpret_cast<detail::inflight_slot*>(d_view.inflight.for_workers +
                                                                  index * d_view.inflight.stride);
            const auto enqueue = [&](gpu::queue& on) {
                (*work)(on, slot);
                // The graph's last node tells the dispatcher that the result is complete.
                gpu::enqueue_each(on, 1, gpu::raise_flag{&slot->is_finished});
            };
            graphs[index] = gpu::graph::capture(*d_config.plan.device, enqueue, by);
        }
    }
    return graphs;
}

void dispatcher::build_table(const std::vector<detail::named_route>& routes) {
    d_table =
        std::make_unique<detail::device_table>(d_loop_device, d_kernels, routes, d_config.on_error);
    d_view.table = d_table->view();
    d_ring_routes = routes;
}

/// Returns the state with which the loop starts.
detail::loop_state dispatcher::initial_state() const {
    detail::loop_state state{};
    state.channels.begin(d_config.shape);
    state.slots.begin(d_config.shape);
    state.local_counters = d_config.trace->initial_counters();
    return state;
}

/// Calls the `on_stop` of every function that has one.
void dispatcher::notify_stop() const {
    for (const function_plan& function : d_config.plan.functions)
        if (function.on_stop)
            function.on_stop();
}

/// Runs a host function, and fails the call if that throws.
void dispatcher::run_guarded(const host_function& function, call& request) const {
    try {
        function(request);
    } catch (...) {
        request.status = status::internal_error;
        d_config.on_error(std::current_exception());
    }
}

void dispatcher::start(const detail::loop_view& ring, progress_loop* progress, transport* source) {
    d_source = source;
    d_view.channels = ring.channels;
    d_view.slots = ring.slots;
    d_view.peers = ring.peers;
    d_view.shape = ring.channels.words != nullptr ? ring.channels.shape : ring.slots.shape;
    run(progress);
}

} // namespace gr::qec::ring
