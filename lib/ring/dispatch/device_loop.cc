#include "ring/dispatch/dispatcher.h"
#include "ring/dispatch/echo.h"

#include <gnuradio/qec/ring/detail/device_loop.h>

namespace gr::qec::ring {
namespace {

class resident_loop final : public dispatcher {
public:
    explicit resident_loop(const setting& given) : dispatcher(given), d_memory(d_reader) {
        for (const action& each : d_actions)
            if (const auto* kernel = std::get_if<kernel_function>(&each))
                d_kernels.insert(d_kernels.end(), kernel->kernels.begin(), kernel->kernels.end());
        for (size_t index = 0; index < d_actions.size(); ++index)
            std::visit([&](const auto& each) { add(given.plan.functions[index], each); },
                       d_actions[index]);

        const device_function code = d_set != nullptr ? *d_set : echo_on_one_thread();
        if (d_fires && code.scheduler.run_on_host == nullptr)
            throw std::invalid_argument(given.plan.name +
                                        " has functions that cannot run beside a graph: give the "
                                        "graph a dispatcher of its own, which can share the ring");
        d_kernel = std::make_unique<gpu::resident>(
            d_reader, d_fires ? code.scheduler : code.loop,
            gpu::resident::options{d_arguments.function_bytes + detail::scratch_bytes(given.shape),
                                   d_fires, given.on_error});

        d_view.desks.own = d_memory.zeros<uint8_t>(d_graphs.size() * d_view.desks.stride);
        capture_graphs(d_view.desks.own, gpu::graph::launcher::device);
        std::vector<void*> handles(d_graphs.size());
        std::ranges::transform(d_graphs, handles.begin(),
                               [](const auto& graph) { return graph ? graph->handle() : nullptr; });
        d_view.desks.graphs = d_memory.upload(handles);
        d_arguments.saved = d_memory.upload(std::vector{first_state()});
    }

    /// The table's kernels use the desks, which go before it does.
    ~resident_loop() override {
        d_kernel.reset();
        d_clerk = {};
        d_table.reset();
    }

    void stop() override {
        d_clerk = {};
        d_kernel->stop();
        d_table->stop();
    }

private:
    void add(const function_plan& function, const host_function& how) {
        if (!function.is_fallback)
            refuse(function.name, "it needs a host dispatcher");
        if (d_host_functions.empty()) {
            d_host_desk = gpu::shared_region(d_view.desks.stride);
            d_view.desks.host_own = d_host_desk.seen_by(d_reader);
            d_view.desks.host_for_worker = d_host_desk.host();
            d_view.desks.host_index = with_desks(function, {}, 1).first_desk;
        }
        route(function, {.target = static_cast<uint32_t>(d_host_functions.size()),
                         .kind = detail::runner::host,
                         .first_desk = static_cast<uint8_t>(d_view.desks.host_index),
                         .num_desks = 1});
        d_host_functions.push_back(how);
    }

    void add(const function_plan& function, const device_function& how) {
        if (d_set != nullptr && d_set->loop.run_on_host != how.loop.run_on_host)
            refuse(function.name,
                   "its device function was compiled apart from the others. Give it a "
                   "dispatcher of its own, which can share the ring.");
        d_set = &how;
        d_arguments.function_bytes =
            std::max(d_arguments.function_bytes, util::round_up<size_t>(how.shared_bytes, 16));
        const detail::route to{.object = d_memory.upload(how.object),
                               .target = how.index,
                               .kind = detail::runner::function};
        route(function, how.sequel ? with_desks(function, to, 1, &how.sequel) : to);
        d_fires = d_fires || how.sequel;
    }

    /// The scheduler has one graph running at a time.
    void add(const function_plan& function, const graph_function& how) {
        route(function, with_desks(function, {.kind = detail::runner::graph},
                                   std::min(how.num_workers, 1U), &how.capture));
        d_fires = true;
    }

    void add(const function_plan& function, const kernel_function& how) {
        const auto receiver = std::ranges::find(d_kernels, how.receiver, &named_kernel::name);
        if (receiver == d_kernels.end())
            refuse(function.name, "no handler brings a kernel named '" + how.receiver + "'");
        const detail::route to{.target = static_cast<uint32_t>(receiver - d_kernels.begin()),
                               .kind = detail::runner::kernel};
        route(function, with_desks(function, to, how.num_workers));
    }

    void serve_host_desk(const std::stop_token& stop) const {
        auto& desk = *reinterpret_cast<detail::desk*>(d_host_desk.host());
        for (detail::backoff pace; !stop.stop_requested();) {
            const uint32_t order = detail::acquire(desk.order);
            if (order != 0) {
                desk.order = 0;
                run_guarded(d_host_functions[order - 1], desk);
                detail::release(desk.is_finished, 1);
            }
            pace.after_poll(order != 0);
        }
    }

    void run(pump* /*turned*/) override {
        d_arguments.view = d_view;
        if (!d_host_functions.empty())
            d_clerk = std::jthread([this](const std::stop_token& stop) { serve_host_desk(stop); });
        d_table->start();
        d_kernel->start(&d_arguments);
    }

    gpu::arena d_memory;
    const device_function* d_set = nullptr;
    bool d_fires = false;
    detail::device_loop_arguments d_arguments{};
    std::vector<host_function> d_host_functions;
    gpu::shared_region d_host_desk{nullptr, 0};
    std::jthread d_clerk;
    std::unique_ptr<gpu::resident> d_kernel;
};

} // namespace

std::unique_ptr<dispatcher> make_device_loop(const dispatcher::setting& given) {
    return std::make_unique<resident_loop>(given);
}

} // namespace gr::qec::ring
