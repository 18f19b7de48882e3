#pragma once

#include <gnuradio/qec/gpu/detail/resident_code.h>
#include <gnuradio/qec/ring/detail/loop.h>

namespace gr::qec::ring::detail {

struct device_loop_arguments {
    loop_view view;
    /// Device memory that holds the state between launches.
    loop_state* saved;
    /// The start of the block's shared memory is its functions'.
    size_t function_bytes;
};

/// The body of a device dispatcher's kernel. Its first warp runs the loop, and the other threads
/// join in for a function that wants a whole block. With `Fires` it is the graph scheduler.
template <bool Fires, class... Functions>
struct device_loop {
    using arguments = device_loop_arguments;
    static constexpr unsigned num_threads =
        (std::max({1U, team_size_of<Functions>...}) + 31) / 32 * 32;
    static constexpr unsigned most_blocks = Fires ? 1 : most_resident_kernels;

    QEC_HOST_DEVICE static void run(const arguments& given, shift& now, uint8_t* scratch) {
        scratch += given.function_bytes;
        auto* state = reinterpret_cast<loop_state*>(scratch);
        move_state(state, given.saved);
        if (given.view.channels.words != nullptr)
            serve(loop<channel_port>(given.view, scratch), given.view, now);
        else
            serve(loop<slot_port>(given.view, scratch), given.view, now);
        move_state(given.saved, state);
    }

private:
    QEC_HOST_DEVICE static void move_state(loop_state* to, const loop_state* from) {
        struct alignas(16) chunk {
            uint64_t words[2];
        };
        const gpu::team block = whole_block();
        block.sync();
        for (size_t at = block.rank; at < sizeof(loop_state) / sizeof(chunk); at += block.size)
            reinterpret_cast<chunk*>(to)[at] = reinterpret_cast<const chunk*>(from)[at];
        block.sync();
    }

    /// Runs the routed function if it is of the kind that `Together` names, and says whether it
    /// did.
    template <bool Together>
    QEC_HOST_DEVICE static bool invoke([[maybe_unused]] loop_state& state) {
        [[maybe_unused]] uint32_t index = 0;
        return ((state.to.target == index++ && invoke_one<Together, Functions>(state)) || ...);
    }

    template <bool Together, class Function>
    QEC_HOST_DEVICE static bool invoke_one([[maybe_unused]] loop_state& state) {
        constexpr bool is_its_turn = Together == (team_size_of<Function> != 0);
        if constexpr (is_its_turn && Together)
            (*static_cast<Function*>(state.to.object))(state.request, whole_block());
        else if constexpr (is_its_turn)
            (*static_cast<Function*>(state.to.object))(state.request);
        return is_its_turn;
    }

    template <class Loop>
    QEC_HOST_DEVICE static void conclude(const Loop& ring) {
        if (Fires && ring.state().to.num_desks > 0 && ring.state().request.status == deferred)
            ring.defer();
        else
            ring.answer();
    }

    template <class Loop>
    QEC_HOST_DEVICE static void serve(const Loop& ring, const loop_view& view, shift& now) {
        const gpu::team block = whole_block();
        loop_state& state = ring.state();
        if (Fires && block.rank == 0) {
            if (state.was_relaunched) {
                ring.count(num_relaunches);
                now.ends_at = state.shift_ends_at;
            }
            state.was_relaunched = false;
        }
        while (block.sync(block.rank < warp::size && serve_alone(ring, view, now))) {
            invoke<true>(state);
            block.sync();
            if (block.rank < warp::size)
                conclude(ring);
            now.after_poll(true);
        }
    }

    /// Until a call needs the whole block, for which it returns true, or the kernel should end.
    template <class Loop>
    QEC_HOST_DEVICE static bool serve_alone(const Loop& ring, const loop_view& view, shift& now) {
        enum class chore : uint32_t { none, glance, end };
        // A worker's reply goes out before the scheduler looks over the bus.
        for (bool is_first = true;; is_first = false) {
            const chore due = warp::once([&] {
                if ((Fires && is_first && ring.state().busy != 0) || !now.glance())
                    return chore::none;
                return now.is_over ? chore::end : chore::glance;
            });
            if (due == chore::end)
                return false;
            step next = ring.advance(due == chore::glance);
            if (next == step::run) {
                if (!warp::once([&] { return invoke<false>(ring.state()); }))
                    return true;
                conclude(ring);
            } else if (next == step::start) {
                if (Fires && ring.state().to.kind == runner::graph) {
                    if (warp::once([&] { return fire_and_relaunch(ring, view, now); }))
                        return false;
                } else if (!warp::once([&] { return tell_worker(ring, view); })) {
                    next = step::idle;
                }
            }
            now.after_poll(next != step::idle);
        }
    }

    template <class Loop>
    QEC_HOST_DEVICE static bool tell_worker(const Loop& ring, const loop_view& view) {
        const loop_state& state = ring.state();
        if (state.to.kind == runner::host) {
            release(ring.desk_at(state.desk_index).order, state.to.target + 1);
            ring.started();
            return true;
        }
        const message_queue queue{view.table.kernels[state.to.target]};
        const bool has_room = queue.push(no_kernel, nullptr, 0, &ring.desk_at(state.desk_index));
        if (has_room)
            ring.started();
        return has_room;
    }

    /// Says whether the graph was fired. If not, the call fails.
    template <class Loop>
    QEC_HOST_DEVICE static bool fire_and_relaunch([[maybe_unused]] const Loop& ring,
                                                  [[maybe_unused]] const loop_view& view,
                                                  [[maybe_unused]] shift& now) {
        if constexpr (Fires) {
            loop_state& state = ring.state();
            const auto succeeds = [&](int launch_status) {
                if (launch_status != 0)
                    store_relaxed(view.shown->counts[last_launch_status], launch_status);
                return launch_status == 0;
            };
            ring.started();
            if (succeeds(fire(view.desks.graphs[state.desk_index]))) {
                ring.count(num_fires);
                now.goes_on = state.was_relaunched = succeeds(relaunch());
                state.shift_ends_at = now.ends_at;
                return true;
            }
            ring.give_up_on(state.desk_index);
        }
        return false;
    }
};

} // namespace gr::qec::ring::detail
