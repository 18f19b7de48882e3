#include "ring/dispatch/dispatcher.h"

#include "gpu/for_each.h"

#include <fmt/format.h>

namespace gr::qec::ring {

std::unique_ptr<dispatcher> dispatcher::make(const setting& given) {
    return given.plan.is_host ? make_host_loop(given) : make_device_loop(given);
}

dispatcher::dispatcher(const setting& given)
    : d_setting(given), d_reader(given.plan.is_host ? gpu::host_device() : *given.plan.device),
      d_journal(given.record->open(d_reader)) {
    const dispatcher_plan& plan = d_setting.plan;
    if (plan.functions.empty())
        throw std::invalid_argument(plan.name + " has no handler: connect one to its port 'calls'");
    for (const function_plan& function : plan.functions)
        d_actions.push_back(function.how({*plan.device, plan.is_host, d_kept}));
    d_view.shown = d_journal.shown;
    d_view.log = d_journal.log;
    d_view.desks.stride = sizeof(detail::desk) + 2 * size_t{given.shape.buffer_bytes()};
}

void dispatcher::refuse(const std::string& function, std::string_view why) const {
    throw std::invalid_argument(
        fmt::format("{} cannot serve '{}': {}", d_setting.plan.name, function, why));
}

detail::route dispatcher::with_desks(const function_plan& function, detail::route to,
                                     unsigned count, const recorder* graph) {
    const size_t first = d_graphs.size();
    if (count == 0 || count > detail::most_desks - first)
        refuse(function.name,
               fmt::format("a handler needs a worker, and a dispatcher has {} in all",
                           detail::most_desks));
    d_graphs.resize(first + count);
    d_graph_of_desk.resize(first + count, graph);
    to.first_desk = first;
    to.num_desks = count;
    return to;
}

void dispatcher::route(const function_plan& function, detail::route to) {
    to.owner = d_setting.index;
    d_routes.push_back({function.name, function.key, to, function.sees_cut_frames});
}

void dispatcher::capture_graphs(uint8_t* desks, gpu::graph::launcher by) {
    d_view.desks.for_workers = desks;
    for (size_t index = 0; index < d_graphs.size(); ++index) {
        auto* desk = reinterpret_cast<detail::desk*>(desks + index * d_view.desks.stride);
        const auto enqueue = [&](gpu::queue& on) {
            (*d_graph_of_desk[index])(on, desk);
            gpu::enqueue_each(on, 1, gpu::raise_flag{&desk->is_finished});
        };
        if (d_graph_of_desk[index] != nullptr)
            d_graphs[index] = gpu::graph::capture(*d_setting.plan.device, enqueue, by);
    }
}

void dispatcher::learn(const std::vector<detail::named_route>& routes) {
    d_table =
        std::make_unique<detail::resident_table>(d_reader, d_kernels, routes, d_setting.on_error);
    d_view.table = d_table->view();
}

detail::loop_state dispatcher::first_state() const {
    detail::loop_state state{};
    state.channels.begin(d_setting.shape);
    state.slots.begin(d_setting.shape);
    state.counted = d_setting.record->first_tally();
    return state;
}

void dispatcher::announce_stop() const {
    for (const function_plan& function : d_setting.plan.functions)
        if (function.on_stop)
            function.on_stop();
}

void dispatcher::run_guarded(const host_function& function, call& request) const {
    try {
        function(request);
    } catch (...) {
        request.status = status::internal_error;
        d_setting.on_error(std::current_exception());
    }
}

void dispatcher::start(const detail::loop_view& ring, pump* turned) {
    d_view.channels = ring.channels;
    d_view.slots = ring.slots;
    d_view.peers = ring.peers;
    d_view.shape = ring.channels.words != nullptr ? ring.channels.shape : ring.slots.shape;
    run(turned);
}

} // namespace gr::qec::ring
