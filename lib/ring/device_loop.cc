#include "ring/dispatcher.h"
#include "ring/echo.h"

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
        d_kernel = std::make_unique<gpu::resident>(
            d_reader, d_fires ? code.scheduler : code.loop,
            gpu::resident::options{detail::scratch_bytes(given.shape), d_fires, given.on_error});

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
        d_table.reset();
    }

    void stop() override {
        d_kernel->stop();
        d_table->stop();
    }

private:
    void add(const function_plan& function, const host_function& /*how*/) {
        refuse(function.name, "it needs a host dispatcher");
    }

    void add(const function_plan& function, const device_function& how) {
        if (d_set != nullptr && d_set->loop.run_on_host != how.loop.run_on_host)
            refuse(function.name,
                   "its device function was compiled apart from the others. Give it a "
                   "dispatcher of its own, which can share the ring.");
        d_set = &how;
        route(function, {.object = d_memory.upload(how.object),
                         .target = how.index,
                         .kind = detail::runner::function});
    }

    /// The scheduler has one graph running at a time.
    void add(const function_plan& function, const graph_function& how) {
        add_graphs(function, how, std::min(how.num_workers, 1U));
        d_fires = true;
    }

    void add(const function_plan& function, const kernel_function& how) {
        const auto receiver = std::ranges::find(d_kernels, how.receiver, &named_kernel::name);
        if (receiver == d_kernels.end())
            refuse(function.name, "no handler brings a kernel named '" + how.receiver + "'");
        route(function,
              {.target = static_cast<uint32_t>(receiver - d_kernels.begin()),
               .kind = detail::runner::kernel},
              how.num_workers);
    }

    void run(pump* /*turned*/) override {
        d_arguments.view = d_view;
        d_table->start();
        d_kernel->start(&d_arguments);
    }

    gpu::tables d_memory;
    const device_function* d_set = nullptr;
    bool d_fires = false;
    detail::device_loop_arguments d_arguments{};
    std::unique_ptr<gpu::resident> d_kernel;
};

} // namespace

std::unique_ptr<dispatcher> make_device_loop(const dispatcher::setting& given) {
    return std::make_unique<resident_loop>(given);
}

} // namespace gr::qec::ring
