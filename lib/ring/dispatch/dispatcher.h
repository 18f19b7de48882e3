#pragma once

#include "ring/dispatch/device_table.h"
#include "ring/dispatch/trace_buffer.h"
#include "ring/transport/transport.h"

#include <gnuradio/qec/ring/detail/loop.h>
#include <gnuradio/qec/ring/handler.h>

namespace gr::qec::ring {

struct function_plan {
    std::string name;
    std::optional<uint64_t> key;
    handler how;
    /// It is also called for oversize and truncated frames. See loop::cuts_down().
    bool sees_cut_frames = false;
    /// A host function, of which the ring keeps the first of each name. A device dispatcher has a
    /// host thread run it.
    bool is_fallback = false;
    /// Is told when the lane waits no longer for its calls.
    std::function<void()> on_stop;
};

struct dispatcher_plan {
    /// For messages.
    std::string name;
    bool is_host = true;
    /// Where its kernel and its graphs run.
    gpu::device* device = nullptr;
    /// A host dispatcher spins on this core. Without one it sleeps when idle.
    std::optional<unsigned> core;
    std::vector<function_plan> functions;
};

/// What the host and the device loop have in common: handlers, routes, desks and their graphs.
class dispatcher {
public:
    struct config {
        dispatcher_plan plan;
        detail::geometry shape;
        /// Its place among the ring's dispatchers.
        uint32_t index;
        std::shared_ptr<const journal> trace;
        gpu::error_handler on_error;
    };

    /// Asks the handlers how they run, and takes what they need. Throws std::invalid_argument for
    /// what cannot run here.
    static std::unique_ptr<dispatcher> make(const config& setup);
    dispatcher(const dispatcher&) = delete;
    dispatcher& operator=(const dispatcher&) = delete;
    virtual ~dispatcher() = default;

    /// Where its loop runs.
    gpu::device& loop_device() const { return d_loop_device; }
    const std::vector<detail::named_route>& routes() const { return d_routes; }

    /// Takes the routes of the whole ring.
    void build_table(const std::vector<detail::named_route>& routes);

    /// `ring` has the channels or the slots, and the peers. A host loop also turns the pump, if
    /// any.
    void start(const detail::loop_view& ring, progress_loop* progress);
    void notify_stop() const;
    /// Calls that workers still have get no reply.
    virtual void stop() = 0;

protected:
    explicit dispatcher(const config& setup);

    [[noreturn]] void refuse(const std::string& function, std::string_view why) const;
    using recorder = std::function<void(gpu::queue&, call*)>;
    /// Gives the route that many more, with a graph each if there is a recorder.
    detail::route with_inflight_slots(const function_plan& function, detail::route to,
                                      unsigned count, const recorder* graph = nullptr);
    void route(const function_plan& function, detail::route to);
    /// After all routes are added. Desks are as workers reach them.
    void capture_graphs(uint8_t* slots, gpu::graph::launcher by);
    detail::loop_state initial_state() const;
    /// What the function throws fails the call, and is reported.
    void run_guarded(const host_function& function, call& request) const;

    virtual void run(progress_loop* progress) = 0;

    const config d_config;
    gpu::device& d_loop_device;
    std::vector<gpu::memory> d_kept;
    std::vector<action> d_actions;
    journal::access d_trace;
    detail::loop_view d_view{};
    std::vector<named_kernel> d_kernels;
    /// One for each desk, and null where a kernel works.
    std::vector<std::unique_ptr<gpu::graph>> d_graphs;
    std::unique_ptr<detail::device_table> d_table;

private:
    std::vector<detail::named_route> d_routes;
    std::vector<const recorder*> d_recorder_of_slot;
};

std::unique_ptr<dispatcher> make_host_loop(const dispatcher::config& setup);
std::unique_ptr<dispatcher> make_device_loop(const dispatcher::config& setup);

} // namespace gr::qec::ring
