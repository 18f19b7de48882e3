// The host's side of a device dispatcher. It turns the handlers' actions into routes, uploads what
// the dispatcher's persistent kernel needs, and starts and stops that kernel and its workers. The
// kernel itself is in gnuradio/qec/ring/detail/device_loop.h. An in-flight slot is where a
// dispatcher keeps a call that it has passed to a graph, a kernel or a thread. An action is a
// handler's code in the form that runs on one dispatcher, such as a device function or a graph.

#include "ring/dispatch/dispatcher.h"
#include "ring/dispatch/echo.h"

#include <gnuradio/qec/ring/detail/device_loop.h>

#include <utility>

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

        d_bindings->arguments.function_bytes = function_bytes_of(d_actions);
        d_code = code_of(d_actions);
        d_kernel = make_kernel(d_code, d_bindings->arguments);

        d_view.inflight.for_workers = d_view.inflight.for_dispatcher =
            d_memory.zeros<uint8_t>(d_graphs.size() * d_view.inflight.stride);
        d_graphs = capture_graphs(d_actions, gpu::graph::launcher::device);
        d_view.inflight.graphs = d_memory.upload(handles_of(d_graphs));
        d_bindings->arguments.saved = d_memory.upload(std::vector{initial_state()});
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

    /// Each time slice is launched with its own copy of the arguments, and the loop's state passes
    /// from one to the next in device memory. So the new functions take over between two slices, at
    /// no cost to the calls. Only if they need another kernel is the old one stopped first.
    void rebind(const std::function<bool()>& is_cancelled) override {
        std::unique_ptr<bindings> next = make_bindings();
        const std::vector<action> actions = remake_actions(next->kept);
        std::vector<detail::named_route> ring_routes = d_ring_routes;
        for (size_t index = 0; index < actions.size(); ++index)
            if (const auto* served = std::get_if<device_function>(&actions[index]))
                for (detail::named_route& each : ring_routes)
                    if (each.function == routes()[index].function &&
                        each.key == routes()[index].key) {
                        each.to.object = next->memory.upload(served->object);
                        each.to.target = served->index;
                    }
        next->graphs = capture_graphs(actions, gpu::graph::launcher::device);
        next->table = std::make_unique<detail::device_table>(d_loop_device, d_kernels, ring_routes,
                                                             d_config.on_error);
        next->arguments = {d_view, d_bindings->arguments.saved, function_bytes_of(actions)};
        next->arguments.view.table = next->table->view();
        next->arguments.view.inflight.graphs = next->memory.upload(handles_of(next->graphs));

        const gpu::detail::persistent_code code = code_of(actions);
        std::unique_ptr<gpu::persistent_kernel> other_kernel;
        if (code.run_on_host != d_code.run_on_host)
            other_kernel = make_kernel(code, next->arguments);
        else
            d_bindings->last_slices =
                d_kernel->replace_arguments(&next->arguments, scratch_bytes_of(next->arguments));
        // From here on, `d_bindings` takes all that the old functions use.
        std::swap(d_kept, next->kept);
        std::swap(d_graphs, next->graphs);
        std::swap(d_table, next->table);
        d_bindings->kept = std::move(next->kept);
        d_bindings->graphs = std::move(next->graphs);
        d_bindings->table = std::move(next->table);
        d_view = next->arguments.view;
        const uint64_t num_old_slices = d_bindings->last_slices.num_slices;
        d_retired.push_back(std::exchange(d_bindings, std::move(next)));
        if (other_kernel)
            change_kernel(other_kernel, code);
        for (; detail::load_relaxed(d_kernel->control().num_slices) < num_old_slices;
             std::this_thread::sleep_for(std::chrono::milliseconds(2)))
            if (is_cancelled())
                return;
        d_retired.clear();
    }

private:
    /// What the kernel uses of one invocation of the handlers. While it is the latest, the base
    /// class holds its `kept`, `graphs` and `table`.
    struct bindings {
        gpu::arena memory;
        detail::device_loop_arguments arguments{};
        std::vector<gpu::memory> kept;
        graph_list graphs;
        std::unique_ptr<detail::device_table> table;
        gpu::queued_slices last_slices;
    };

    std::unique_ptr<bindings> make_bindings() const {
        return std::make_unique<bindings>(bindings{gpu::arena(d_loop_device)});
    }

    static std::vector<void*> handles_of(const graph_list& graphs) {
        std::vector<void*> handles(graphs.size());
        std::ranges::transform(graphs, handles.begin(),
                               [](const auto& graph) { return graph ? graph->handle() : nullptr; });
        return handles;
    }

    /// Returns the bytes of shared memory that the most demanding of the device functions needs.
    static size_t function_bytes_of(const std::vector<action>& actions) {
        size_t bytes = 0;
        for (const action& each : actions)
            if (const auto* served = std::get_if<device_function>(&each))
                bytes = std::max(bytes, util::round_up<size_t>(served->shared_bytes, 16));
        return bytes;
    }

    size_t scratch_bytes_of(const detail::device_loop_arguments& arguments) const {
        return arguments.function_bytes + detail::scratch_bytes(d_config.shape);
    }

    /// Returns the kernel that contains the actions' device functions. It is compiled with a set of
    /// them, and without any, the echo's set serves.
    gpu::detail::persistent_code code_of(const std::vector<action>& actions) const {
        std::optional<device_function> set;
        for (size_t index = 0; index < actions.size(); ++index) {
            const auto* served = std::get_if<device_function>(&actions[index]);
            if (served != nullptr && !set)
                set = *served;
            else if (served != nullptr && set->loop.run_on_host != served->loop.run_on_host)
                refuse(routes()[index].function,
                       "its device function was compiled apart from the others. Give it a "
                       "dispatcher of its own, which can share the ring.");
        }
        const device_function code = set ? *set : echo_on_one_thread();
        if (d_launches_graphs && code.scheduler.run_on_host == nullptr)
            throw std::invalid_argument(d_config.plan.name +
                                        " has functions that cannot run beside a graph: give the "
                                        "graph a dispatcher of its own, which can share the ring");
        return d_launches_graphs ? code.scheduler : code.loop;
    }

    std::unique_ptr<gpu::persistent_kernel>
    make_kernel(const gpu::detail::persistent_code& code,
                const detail::device_loop_arguments& arguments) const {
        return std::make_unique<gpu::persistent_kernel>(
            d_loop_device, code,
            gpu::persistent_kernel::options{scratch_bytes_of(arguments), d_launches_graphs,
                                            d_config.on_error});
    }

    /// Stops the kernel and starts `other` in its place, which then holds the old one. Requests
    /// wait in the ring meanwhile. A failure leaves the ring without a kernel, so it is a fault.
    void change_kernel(std::unique_ptr<gpu::persistent_kernel>& other,
                       const gpu::detail::persistent_code& code) {
        std::swap(d_kernel, other);
        d_code = code;
        try {
            other->stop();
            if (d_is_started)
                d_kernel->start(&d_bindings->arguments);
        } catch (const std::exception&) {
            d_config.on_error(std::current_exception());
            throw;
        }
    }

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
        const detail::route to{.object = d_memory.upload(served.object),
                               .target = served.index,
                               .kind = detail::executor::function};
        route(function, served.sequel ? with_inflight_slots(function, to, 1) : to);
        d_launches_graphs = d_launches_graphs || served.sequel;
    }

    /// Routes a function to its graph. It gets one worker, since the scheduler runs one graph at a
    /// time.
    void add(const function_plan& function, const graph_function& served) {
        route(function, with_inflight_slots(function, {.kind = detail::executor::graph},
                                            std::min(served.num_workers, 1U)));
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
        d_bindings->arguments.view = d_view;
        if (!d_host_functions.empty())
            d_host_thread =
                std::jthread([this](const std::stop_token& stop) { serve_host_slot(stop); });
        d_table->start();
        d_kernel->start(&d_bindings->arguments);
        d_is_started = true;
    }

    /// Owns the device memory: function objects, in-flight slots, graph handles and the loop's
    /// state.
    gpu::arena d_memory;
    /// Whether the kernel must be the graph scheduler.
    bool d_launches_graphs = false;
    gpu::detail::persistent_code d_code;
    bool d_is_started = false;
    std::unique_ptr<bindings> d_bindings = make_bindings();
    /// What rebind() has replaced, for as long as a time slice may still use it.
    std::vector<std::unique_ptr<bindings>> d_retired;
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
