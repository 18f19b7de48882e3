// This file declares the hooks through which a soak watches and disturbs a user's flowgraph. The
// stream layer only calls them, and lib/stress/flowgraph_soak.cc implements them.

#pragma once

#include "gpu/device.h"

#include <gnuradio/runtime_types.h>

#include <span>

namespace gr::qec::stream {

/// Watches the items of one edge. Only the writer's thread calls it.
class edge_observer {
public:
    virtual ~edge_observer() = default;

    /// Returns how many of `num_free` items the writer is offered. It needs `min_items` for a call.
    virtual int limit_space(int min_items, int num_free) = 0;

    /// Is given a CPU block's next items before any reader can see them, and may change them.
    virtual void adjust(std::span<uint8_t> items) = 0;

    /// Is given the writer's next items, which are ready when `written` completes, or now if that
    /// is null. Returns the event until which it reads them, or null.
    virtual gpu::event_ptr on_items(std::span<const uint8_t> items,
                                    const gpu::event_ptr& written) = 0;
};

/// The memory that one call of a GPU block may use, with an entry for each port.
struct call_memory {
    std::vector<std::span<uint8_t>> inputs;
    std::vector<std::span<uint8_t>> outputs;
};

/// Stands between the scheduler and the work() of one GPU block. Only the block's thread calls it.
class call_observer {
public:
    virtual ~call_observer() = default;

    /// Returns a number of items for a call, from `min_items` to `max_items`.
    virtual int choose_size(int min_items, int max_items, size_t item_bytes) = 0;

    /// Calls `work`, perhaps with other memory in place of `ports`, and returns its result. `work`
    /// shortens each output to the items that the call has produced.
    virtual int run_call(gpu::queue& queue, const call_memory& ports,
                         const std::function<int(call_memory&)>& work) = 0;

    /// Takes the place of run_call() for a block with gpu_ports, whose work() the scheduler calls
    /// directly. The block's launches follow on `queue`.
    virtual void before_launches(gpu::queue& queue, const call_memory& ports) = 0;
};

/// Makes the observers of each flowgraph that is started while it is the current one.
class run_observer {
public:
    virtual ~run_observer() = default;

    /// Returns the size that an edge's rings should have in place of `own_bytes`.
    virtual size_t ring_bytes(size_t own_bytes) = 0;

    /// Returns the observer of the edge that starts at that output port. `device` is the writer's,
    /// or null if that is a CPU block.
    virtual std::shared_ptr<edge_observer> observe_edge(gr::block& writer, int port,
                                                        gpu::device* device, size_t ring_bytes) = 0;
    /// Returns the observer of a GPU block's calls to work(). `should_stop` says whether the block
    /// must give up a wait.
    virtual std::shared_ptr<call_observer> observe_calls(gr::block& block, gpu::device& device,
                                                         std::function<bool()> should_stop) = 0;
};

/// Returns the process's observer, which is null except during a soak.
QEC_API std::shared_ptr<run_observer> current_observer();
/// Replaces the process's observer. Flowgraphs that have started keep the one that they had.
QEC_API void set_observer(std::shared_ptr<run_observer> observer);

} // namespace gr::qec::stream
