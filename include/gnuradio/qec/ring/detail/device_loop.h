// The persistent kernel of a device dispatcher. It drives the polling loop of loop.h, runs device
// functions inline, and starts the workers that serve other calls: CUDA graphs, other persistent
// kernels, or a host thread.
//
// The kernel runs in time slices, and keeps the loop's state in shared memory during each. The
// variant that launches graphs is called the graph scheduler. It runs inside a CUDA graph itself.
// After each fire-and-forget launch it tail-launches its own graph and exits, so it resumes when
// the worker's graph has ended.

#pragma once

#include <gnuradio/qec/gpu/detail/persistent_code.h>
#include <gnuradio/qec/ring/detail/loop.h>

namespace gr::qec::ring::detail {

/// What a device dispatcher's kernel is launched with.
struct device_loop_arguments {
    loop_view view;
    /// Device memory that holds the loop's state between launches.
    loop_state* saved;
    /// The bytes at the start of the block's shared memory that belong to the device functions. The
    /// loop's scratch memory follows them.
    size_t function_bytes;
};

/// The body of a device dispatcher's kernel. Its first warp runs the loop, and the other threads
/// join in for a function that needs the whole block. With `LaunchesGraphs` it is the graph
/// scheduler.
template <bool LaunchesGraphs, class... Functions>
struct device_loop {
    using arguments = device_loop_arguments;
    /// The block is as large as its largest function needs, in whole warps.
    static constexpr unsigned num_threads =
        (std::max({1U, team_size_of<Functions>...}) + 31) / 32 * 32;
    /// The number of dispatchers that can share one grid. A graph scheduler needs a grid of its
    /// own.
    static constexpr unsigned max_blocks = LaunchesGraphs ? 1 : max_persistent_kernels;

    /// Serves the ring for one launch. `scratch` is the block's shared memory.
    QEC_HOST_DEVICE static void run(const arguments& args, time_slice& slice, uint8_t* scratch) {
        scratch += args.function_bytes;
        auto* state = reinterpret_cast<loop_state*>(scratch);
        copy_state(state, args.saved);
        if (args.view.channels.words != nullptr)
            serve(loop<channel_port>(args.view, scratch), args.view, slice);
        else
            serve(loop<slot_port>(args.view, scratch), args.view, slice);
        copy_state(args.saved, state);
    }

private:
    /// Copies the loop's state with all threads of the block, between two barriers.
    QEC_HOST_DEVICE static void copy_state(loop_state* to, const loop_state* from) {
        struct alignas(16) chunk {
            uint64_t words[2];
        };
        const gpu::team block = whole_block();
        block.sync();
        for (size_t at = block.rank; at < sizeof(loop_state) / sizeof(chunk); at += block.size)
            reinterpret_cast<chunk*>(to)[at] = reinterpret_cast<const chunk*>(from)[at];
        block.sync();
    }

    /// Runs the function to which the current call was routed, and returns true, if it is of the
    /// kind that `WholeBlock` selects: one for the whole block, or one for a single thread.
    template <bool WholeBlock>
    QEC_HOST_DEVICE static bool invoke([[maybe_unused]] loop_state& state) {
        [[maybe_unused]] uint32_t index = 0;
        return ((state.to.target == index++ && invoke_one<WholeBlock, Functions>(state)) || ...);
    }

    /// Does what invoke() does, once the function's type is known.
    template <bool WholeBlock, class Function>
    QEC_HOST_DEVICE static bool invoke_one([[maybe_unused]] loop_state& state) {
        constexpr bool is_of_that_kind = WholeBlock == (team_size_of<Function> != 0);
        if constexpr (is_of_that_kind && WholeBlock)
            (*static_cast<Function*>(state.to.object))(state.request, whole_block());
        else if constexpr (is_of_that_kind)
            (*static_cast<Function*>(state.to.object))(state.request);
        return is_of_that_kind;
    }

    /// Sends the reply after a device function has run, or passes the call to the function's graph
    /// if the function deferred it.
    template <class Loop>
    QEC_HOST_DEVICE static void finish_call(const Loop& ring) {
        if (LaunchesGraphs && ring.state().to.num_inflight > 0 &&
            ring.state().request.status == deferred)
            ring.defer();
        else
            ring.answer();
    }

    /// Runs the loop until the kernel should exit. The other warps wait at the barrier until the
    /// first one finds a call for the whole block.
    template <class Loop>
    QEC_HOST_DEVICE static void serve(const Loop& ring, const loop_view& view, time_slice& slice) {
        const gpu::team block = whole_block();
        loop_state& state = ring.state();
        if (LaunchesGraphs && block.rank == 0) {
            // A relaunch continues the time slice that the graph's launch interrupted.
            if (state.was_relaunched) {
                ring.count(num_relaunches);
                slice.ends_at = state.slice_ends_at;
            }
            state.was_relaunched = false;
        }
        while (block.sync(block.rank < warp::size && serve_on_warp(ring, view, slice))) {
            invoke<true>(state);
            block.sync();
            if (block.rank < warp::size)
                finish_call(ring);
            slice.after_poll(true);
        }
    }

    /// Runs the loop on the first warp alone. It returns true when a call needs the whole block,
    /// and false when the kernel should exit.
    template <class Loop>
    QEC_HOST_DEVICE static bool serve_on_warp(const Loop& ring, const loop_view& view,
                                              time_slice& slice) {
        enum class duty : uint32_t { none, housekeeping, end };
        // After a relaunch, the worker's reply is sent before the scheduler spends a round trip
        // over the bus on checking for a stop request.
        for (bool is_first = true;; is_first = false) {
            const duty due = warp::run_on_leader([&] {
                if ((LaunchesGraphs && is_first && ring.state().busy != 0) || !slice.poll_if_due())
                    return duty::none;
                return slice.is_over ? duty::end : duty::housekeeping;
            });
            if (due == duty::end)
                return false;
            step next = ring.advance(due == duty::housekeeping);
            if (next == step::run) {
                if (!warp::run_on_leader([&] { return invoke<false>(ring.state()); }))
                    return true;
                finish_call(ring);
            } else if (next == step::start) {
                if (LaunchesGraphs && ring.state().to.kind == executor::graph) {
                    if (warp::run_on_leader([&] { return fire_and_relaunch(ring, view, slice); }))
                        return false;
                } else if (!warp::run_on_leader([&] { return start_worker(ring, view); })) {
                    next = step::idle;
                }
            }
            slice.after_poll(next != step::idle);
        }
    }

    /// Passes the call in the current in-flight slot to the host thread or to another persistent
    /// kernel. It returns false if that kernel's queue is full, and the loop then asks again.
    template <class Loop>
    QEC_HOST_DEVICE static bool start_worker(const Loop& ring, const loop_view& view) {
        const loop_state& state = ring.state();
        if (state.to.kind == executor::host) {
            release(ring.inflight_slot_at(state.inflight_index).pending_function,
                    state.to.target + 1);
            ring.started();
            return true;
        }
        const message_queue queue{view.table.kernels[state.to.target]};
        const bool was_pushed =
            queue.push(no_kernel, nullptr, 0, &ring.inflight_slot_at(state.inflight_index));
        if (was_pushed)
            ring.started();
        return was_pushed;
    }

    /// Launches the graph of the current in-flight slot, and a tail launch of the scheduler to
    /// follow it. It returns true if the graph was launched, and the kernel must then exit.
    /// Otherwise the call fails.
    template <class Loop>
    QEC_HOST_DEVICE static bool fire_and_relaunch([[maybe_unused]] const Loop& ring,
                                                  [[maybe_unused]] const loop_view& view,
                                                  [[maybe_unused]] time_slice& slice) {
        if constexpr (LaunchesGraphs) {
            loop_state& state = ring.state();
            const auto succeeds = [&](int launch_status) {
                if (launch_status != 0)
                    store_relaxed(view.published_counters->counts[last_launch_status],
                                  launch_status);
                return launch_status == 0;
            };
            ring.started();
            if (succeeds(gpu::detail::launch_graph(view.inflight.graphs[state.inflight_index]))) {
                ring.count(num_fires);
                slice.will_relaunch = state.was_relaunched = succeeds(relaunch());
                state.slice_ends_at = slice.ends_at;
                return true;
            }
            ring.fail_inflight_call(state.inflight_index);
        }
        return false;
    }
};

} // namespace gr::qec::ring::detail
