// A dispatcher reads requests from a ring, runs the function that each one names, and writes the
// replies. This file has the plans from which one is built, and the base class of the two kinds: a
// host thread (host_loop.cc) and a persistent kernel (device_loop.cc). An in-flight slot is where a
// dispatcher keeps a call that it has passed to a graph, a kernel or a thread. An action is a
// handler's code in the form that runs on one dispatcher, such as a device function or a graph.

#pragma once

#include "ring/dispatch/device_table.h"
#include "ring/dispatch/trace_buffer.h"
#include "ring/transport/transport.h"

#include <gnuradio/qec/ring/detail/loop.h>
#include <gnuradio/qec/ring/handler.h>

namespace gr::qec::ring {

/// Describes one function that a dispatcher is to serve.
struct function_plan {
    /// The name from which the function's id is computed.
    std::string name;
    /// The one routing key to serve. Without it, the plan serves all keys that have no plan of
    /// their own.
    std::optional<uint64_t> key;
    /// The handler, which chooses the code to run once the dispatcher is known.
    handler make_action;
    /// Whether the function is also called for oversize and truncated frames. Such a call has at
    /// most its key as arguments, and starts with the status `bad_request`.
    bool accepts_truncated_frames = false;
    /// Marks a catch-all host function. Several plans may offer one under the same name, and the
    /// ring keeps only the first. A device dispatcher runs it on a host thread.
    bool is_catch_all = false;
    /// If set, this is called when the ring stops waiting for the function's calls.
    std::function<void()> on_stop;
};

/// Describes one dispatcher of a ring.
struct dispatcher_plan {
    /// The name by which error messages refer to the dispatcher.
    std::string name;
    /// Whether the loop runs on a host thread. Otherwise it runs in a persistent kernel.
    bool is_host = true;
    /// The device on which the dispatcher's kernels and graphs run.
    gpu::device* device = nullptr;
    /// The CPU core on which a host dispatcher spins. Without one, it sleeps when it is idle.
    std::optional<unsigned> core;
    std::vector<function_plan> functions;
};

/// The base of host and device dispatchers. It holds what both need: the handlers' actions, the
/// routes, and the in-flight slots with their graphs. Its owner calls make(), build_table(),
/// start(), notify_stop() and stop(), in that order, and rebind() at any time after build_table().
class dispatcher {
public:
    /// Everything from which a dispatcher is built.
    struct config {
        dispatcher_plan plan;
        detail::geometry shape;
        /// The dispatcher's index among those of its ring.
        uint32_t index;
        /// The buffer to which the dispatcher publishes its counters and its log of calls.
        std::shared_ptr<const trace_buffer> trace;
        /// Receives the errors that occur while the dispatcher runs, on any thread.
        gpu::error_handler on_error;
    };

    /// Builds the kind of dispatcher that the plan asks for. It invokes the handlers, and allocates
    /// what their actions need. Throws std::invalid_argument for an action that cannot run there.
    static std::unique_ptr<dispatcher> make(const config& setup);
    dispatcher(const dispatcher&) = delete;
    dispatcher& operator=(const dispatcher&) = delete;
    virtual ~dispatcher() = default;

    /// Returns the device on which the loop runs, which is the host for a host dispatcher.
    gpu::device& loop_device() const { return d_loop_device; }
    /// Returns the routes of this dispatcher's own functions.
    const std::vector<detail::named_route>& routes() const { return d_routes; }

    /// Builds the routing table from the routes of all the ring's dispatchers.
    void build_table(const std::vector<detail::named_route>& routes);

    /// Starts the loop. Only the channels or the slots, and the peers, are taken from `ring`. If
    /// `progress` is not null, a host dispatcher also drives it, between its own polls. An idle
    /// host dispatcher sleeps in the await_request() of `source`, if that is not null.
    void start(const detail::loop_view& ring, progress_loop* progress, transport* source = nullptr);
    /// Invokes the handlers again, and replaces their graphs and device functions between two
    /// calls. Host functions stay. It returns once the old ones are out of use, or
    /// `is_cancelled()`. Throws std::invalid_argument, and changes nothing, if an action has
    /// changed its form.
    virtual void rebind(const std::function<bool()>& is_cancelled) = 0;
    /// Calls the `on_stop` of every function that has one.
    void notify_stop() const;
    /// Ends the loop and its workers, and waits for them. Calls that workers still hold get no
    /// reply.
    virtual void stop() = 0;

protected:
    explicit dispatcher(const config& setup);

    /// Throws the std::invalid_argument that says why this dispatcher cannot serve a function.
    [[noreturn]] void refuse(const std::string& function, std::string_view why) const;
    /// Invokes the handlers, which add what they need to `kept`, and returns their actions.
    std::vector<action> make_actions(std::vector<gpu::memory>& kept) const;
    /// Does the same for rebind(). Throws std::invalid_argument unless each action has the form of
    /// the one in `d_actions`.
    std::vector<action> remake_actions(std::vector<gpu::memory>& kept) const;
    /// Reserves `count` new in-flight slots, and returns `to` with their range. Throws
    /// std::invalid_argument if `count` is 0 or too large.
    detail::route with_inflight_slots(const function_plan& function, detail::route to,
                                      unsigned count);
    /// Adds a function's route, with this dispatcher as its owner.
    void route(const function_plan& function, detail::route to);

    using graph_list = std::vector<std::unique_ptr<gpu::graph>>;
    /// Captures a graph for each in-flight slot whose action has one, and ends it with a node that
    /// marks the call as finished. Call this once all routes are added, and `d_view` has the
    /// address at which workers reach the slots.
    graph_list capture_graphs(const std::vector<action>& actions, gpu::graph::launcher by) const;
    /// Returns the state with which the loop starts.
    detail::loop_state initial_state() const;
    /// Runs a host function. If it throws, the call fails with `internal_error`, and the exception
    /// goes to `on_error`.
    void run_guarded(const host_function& function, call& request) const;

    /// Starts the thread or the kernel, once `d_view` is complete.
    virtual void run(progress_loop* progress) = 0;

    const config d_config;
    gpu::device& d_loop_device;
    /// The memory that the handlers asked to keep alive.
    std::vector<gpu::memory> d_kept;
    /// The action that each function's handler first returned, in the plan's order.
    std::vector<action> d_actions;
    trace_buffer::access d_trace;
    /// What the loop will be given. It is filled in step by step, until start().
    detail::loop_view d_view{};
    /// The persistent kernels that the handlers add to the routing table.
    std::vector<named_kernel> d_kernels;
    /// There is one entry for each in-flight slot. It is null if the slot's worker is not a graph.
    graph_list d_graphs;
    std::unique_ptr<detail::device_table> d_table;
    /// The routes of all the ring's dispatchers, from which the table was built.
    std::vector<detail::named_route> d_ring_routes;
    /// The transport that start() was given, or null.
    transport* d_source = nullptr;

private:
    /// There is one route for each function, in the plan's order.
    std::vector<detail::named_route> d_routes;
};

/// These build the two kinds of dispatcher, between which dispatcher::make() chooses.
std::unique_ptr<dispatcher> make_host_loop(const dispatcher::config& setup);
std::unique_ptr<dispatcher> make_device_loop(const dispatcher::config& setup);

} // namespace gr::qec::ring
