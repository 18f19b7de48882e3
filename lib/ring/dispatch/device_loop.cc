// The host's side of a device dispatcher. It turns the handlers' actions into routes, uploads what
// the dispatcher's persistent kernel needs, and starts and stops that kernel and its workers. The
// kernel itself is in gnuradio/qec/ring/detail/device_loop.h.

#include "ring/dispatch/dispatcher.h"
#include "ring/dispatch/echo.h"

#include <gnuradio/qec/ring/detail/device_loop.h>

namespace gr::qec::ring {
namespace {

/// A dispatcher whose loop runs in a persistent kernel. If any of its functions needs a CUDA graph,
/// that kernel is the graph scheduler, the variant that can launch graphs.
class device_loop_dispatcher final : public dispatcher {
public:
    explicit device_loop_dispatcher(const config& setup)
        : dispatcher(setup), d_memory(d_loop_device) {
        for (const action& function_action : d_actions)
            if (const auto* kernel = std::get_if<kernel_function>(&function_action))
                d_kernels.insert(d_kernels.end(), kernel->kernels.begin(), kernel->kernels.end());
        for (size_t index = 0; index < d_actions.size(); ++index)
            std::visit(
                [&](const auto& function_action) {
                    add(setup.plan.functions[index], function_action);
                },
                d_actions[index]);

        // The kernel is compiled with a set of device functions. Without one, the echo's set
        // serves.
        const device_function code =
            d_function_set != nullptr ? *d_function_set : echo_on_one_thread();
        if (d_launches_graphs && code.scheduler.run_on_host == nullptr)
            throw std::invalid_argument(setup.plan.name +
                                        " has functions that cannot run beside a graph: give the "
                                        "graph a dispatcher of its own, which can share the ring");
        d_kernel = std::make_unique<gpu::persistent_kernel>(
            d_loop_device, d_launches_graphs ? code.scheduler : code.loop,
            gpu::persistent_kernel::options{d_arguments.function_bytes +
                                                detail::scratch_bytes(setup.shape),
                                            d_launches_graphs, setup.on_error});

        d_view.inflight.for_dispatcher =
            d_memory.zeros<uint8_t>(d_graphs.size() * d_view.inflight.stride);
        capture_graphs(d_view.inflight.for_dispatcher, gpu::graph::launcher::device);
        std::vector<void*> handles(d_graphs.size());
        std::ranges::transform(d_graphs, handles.begin(),
                               [](const auto& graph) { return graph ? graph->handle() : nullptr; });
        d_view.inflight.graphs = d_memory.upload(handles);
        d_arguments.saved = d_memory.upload(std::vector{initial_state()});
    }

    /// The table's kernels use the in-flight slots, which would be freed before the base class
    /// destroys the table. So all that runs is ended here first.
    ~device_loop_dispatcher() override {
        d_kernel.reset();
        d_host_thread = {};
        d_table.reset();
    }

    void stop() override {
        d_host_thread = {};
        d_kernel->stop();
        d_table->stop();
    }

private:
    /// Routes a catch-all function, which takes the calls whose keys no other serves, to the host
    /// thread, and refuses any other host function. All of them share one in-flight slot in host
    /// memory.
    void add(const function_plan& function, const host_function& served) {
        if (!function.is_catch_all)
            refuse(function.name, "it needs a host dispatcher");
        if (d_host_functions.empty()) {
            d_host_slot = gpu::shared_region(d_view.inflight.stride);
            d_view.inflight.host_for_dispatcher = d_host_slot.seen_by(d_loop_device);
            d_view.inflight.host_for_worker = d_host_slot.host();
            d_view.inflight.host_index = with_inflight_slots(function, {}, 1).first_inflight;
        }
        route(function, {.target = static_cast<uint32_t>(d_host_functions.size()),
                         .kind = detail::executor::host,
                         .first_inflight = static_cast<uint8_t>(d_view.inflight.host_index),
                         .num_inflight = 1});
        d_host_functions.push_back(served);
    }

    /// Routes a function that runs inside the kernel. One that can defer its calls also gets an
    /// in-flight slot, with the graph that finishes them.
    void add(const function_plan& function, const device_function& served) {
        if (d_function_set != nullptr &&
            d_function_set->loop.run_on_host != served.loop.run_on_host)
            refuse(function.name,
                   "its device function was compiled apart from the others. Give it a "
                   "dispatcher of its own, which can share the ring.");
        d_function_set = &served;
        d_arguments.function_bytes =
            std::max(d_arguments.function_bytes, util::round_up<size_t>(served.shared_bytes, 16));
        const detail::route to{.object = d_memory.upload(served.object),
                               .target = served.index,
                               .kind = detail::executor::function};
        route(function, served.sequel ? with_inflight_slots(function, to, 1, &served.sequel) : to);
        d_launches_graphs = d_launches_graphs || served.sequel;
    }

    /// Routes a function to its graph. It gets one worker, since the scheduler runs one graph at a
    /// time.
    void add(const function_plan& function, const graph_function& served) {
        route(function, with_inflight_slots(function, {.kind = detail::executor::graph},
                                            std::min(served.num_workers, 1U), &served.capture));
        d_launches_graphs = true;
    }

    /// Routes a function to the named persistent kernel that receives its calls.
    void add(const function_plan& function, const kernel_function& served) {
        const auto receiver = std::ranges::find(d_kernels, served.receiver, &named_kernel::name);
        if (receiver == d_kernels.end())
            refuse(function.name, "no handler brings a kernel named '" + served.receiver + "'");
        const detail::route to{.target = static_cast<uint32_t>(receiver - d_kernels.begin()),
                               .kind = detail::executor::kernel};
        route(function, with_inflight_slots(function, to, served.num_workers));
    }

    /// Runs on the host thread, and serves each call that the kernel puts in the host's in-flight
    /// slot.
    void serve_host_slot(const std::stop_token& stop) const {
        auto& slot = *reinterpret_cast<detail::inflight_slot*>(d_host_slot.host());
        for (detail::backoff poll_backoff; !stop.stop_requested();) {
            const uint32_t pending_function = detail::acquire(slot.pending_function);
            if (pending_function != 0) {
                slot.pending_function = 0;
                run_guarded(d_host_functions[pending_function - 1], slot);
                detail::release(slot.is_finished, 1);
            }
            poll_backoff.after_poll(pending_function != 0);
        }
    }

    void run(progress_loop* /*turned*/) override {
        d_arguments.view = d_view;
        if (!d_host_functions.empty())
            d_host_thread =
                std::jthread([this](const std::stop_token& stop) { serve_host_slot(stop); });
        d_table->start();
        d_kernel->start(&d_arguments);
    }

    /// Owns the device memory: function objects, in-flight slots, graph handles and the loop's
    /// state.
    gpu::arena d_memory;
    /// One of the device functions, whose kernel all of them share. It is null if there is none.
    const device_function* d_function_set = nullptr;
    /// Whether the kernel must be the graph scheduler.
    bool d_launches_graphs = false;
    detail::device_loop_arguments d_arguments{};
    /// The functions that `d_host_thread` runs on the calls in `d_host_slot`.
    std::vector<host_function> d_host_functions;
    gpu::shared_region d_host_slot{nullptr, 0};
    std::jthread d_host_thread;
    std::unique_ptr<gpu::persistent_kernel> d_kernel;
};

} // namespace

std::unique_ptr<dispatcher> make_device_loop(const dispatcher::config& setup) {
    return std::make_unique<device_loop_dispatcher>(setup);
}

} // namespace gr::qec::ring
