// Implements what host and device dispatchers share: invoking the handlers, collecting the routes,
// reserving the in-flight slots in which workers hold their calls, and capturing the workers' CUDA
// graphs.

#include "ring/dispatch/dispatcher.h"

#include "gpu/for_each.h"

#include <fmt/format.h>

namespace gr::qec::ring {

std::unique_ptr<dispatcher> dispatcher::make(const config& setup) {
    return setup.plan.is_host ? make_host_loop(setup) : make_device_loop(setup);
}

dispatcher::dispatcher(const config& setup)
    : d_config(setup), d_loop_device(setup.plan.is_host ? gpu::host_device() : *setup.plan.device),
      d_trace(setup.trace->open(d_loop_device)) {
    const dispatcher_plan& plan = d_config.plan;
    if (plan.functions.empty())
        throw std::invalid_argument(plan.name + " has no handler: connect one to its port 'calls'");
    for (const function_plan& function : plan.functions)
        d_actions.push_back(function.make_action({*plan.device, plan.is_host, d_kept}));
    d_view.published_counters = d_trace.published_counters;
    d_view.log = d_trace.log;
    // An in-flight slot is followed by a copy of the request and a buffer for the reply.
    d_view.inflight.stride = sizeof(detail::inflight_slot) + 2 * size_t{setup.shape.buffer_bytes()};
}

void dispatcher::refuse(const std::string& function, std::string_view why) const {
    throw std::invalid_argument(
        fmt::format("{} cannot serve '{}': {}", d_config.plan.name, function, why));
}

/// Reserves `count` new in-flight slots, and returns `to` with their range.
detail::route dispatcher::with_inflight_slots(const function_plan& function, detail::route to,
                                              unsigned count, const recorder* graph) {
    const size_t first = d_graphs.size();
    if (count == 0 || count > detail::max_inflight_slots - first)
        refuse(function.name,
               fmt::format("a handler needs a worker, and a dispatcher has {} in all",
                           detail::max_inflight_slots));
    d_graphs.resize(first + count);
    d_recorder_of_slot.resize(first + count, graph);
    to.first_inflight = first;
    to.num_inflight = count;
    return to;
}

void dispatcher::route(const function_plan& function, detail::route to) {
    to.owner = d_config.index;
    d_routes.push_back({function.name, function.key, to, function.accepts_truncated_frames});
}

void dispatcher::capture_graphs(uint8_t* slots, gpu::graph::launcher by) {
    d_view.inflight.for_workers = slots;
    for (size_t index = 0; index < d_graphs.size(); ++index) {
        auto* slot =
            reinterpret_cast<detail::inflight_slot*>(slots + index * d_view.inflight.stride);
        const auto enqueue = [&](gpu::queue& on) {
            (*d_recorder_of_slot[index])(on, slot);
            // The graph's last node tells the dispatcher that the result is complete.
            gpu::enqueue_each(on, 1, gpu::raise_flag{&slot->is_finished});
        };
        if (d_recorder_of_slot[index] != nullptr)
            d_graphs[index] = gpu::graph::capture(*d_config.plan.device, enqueue, by);
    }
}

void dispatcher::build_table(const std::vector<detail::named_route>& routes) {
    d_table =
        std::make_unique<detail::device_table>(d_loop_device, d_kernels, routes, d_config.on_error);
    d_view.table = d_table->view();
}

/// Returns the state with which the loop starts.
detail::loop_state dispatcher::initial_state() const {
    detail::loop_state state{};
    state.channels.begin(d_config.shape);
    state.slots.begin(d_config.shape);
    state.local_counters = d_config.trace->initial_counters();
    return state;
}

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

void dispatcher::start(const detail::loop_view& ring, progress_loop* progress) {
    d_view.channels = ring.channels;
    d_view.slots = ring.slots;
    d_view.peers = ring.peers;
    d_view.shape = ring.channels.words != nullptr ? ring.channels.shape : ring.slots.shape;
    run(progress);
}

} // namespace gr::qec::ring
