#pragma once

#include <gnuradio/qec/ring/detail/channel_port.h>
#include <gnuradio/qec/ring/detail/message_queue.h>
#include <gnuradio/qec/ring/detail/slot_port.h>
#include <gnuradio/qec/ring/detail/tally.h>

// The polling loop of every dispatcher: on a host thread, in a resident kernel, and in the graph
// scheduler. It never waits. Its caller runs the functions and starts the workers.

namespace gr::qec::ring::detail {

constexpr uint32_t most_desks = 64;
/// The status by which a device function hands a call on to its sequel.
constexpr int32_t deferred = INT32_MIN;

struct desks_view {
    uint8_t* own;
    /// The same memory, as workers reach it.
    uint8_t* for_workers;
    size_t stride;
    /// The graph::handle() of each desk that has a graph, for the scheduler.
    void* const* graphs;
    /// A device dispatcher may have one in host memory, for a host thread. Else they are null.
    uint8_t* host_own;
    uint8_t* host_for_worker;
    uint32_t host_index;

    QEC_HOST_DEVICE bool is_on_host(uint32_t index) const {
        return host_own != nullptr && index == host_index;
    }
    QEC_HOST_DEVICE uint8_t* own_at(uint32_t index) const {
        return is_on_host(index) ? host_own : own + index * stride;
    }
    QEC_HOST_DEVICE uint8_t* workers_at(uint32_t index) const {
        return is_on_host(index) ? host_for_worker : for_workers + index * stride;
    }
};

struct loop_view {
    geometry shape;
    /// Served if its `words` are not null, else `slots` is.
    channels_view channels;
    slots_view slots;
    sharing peers;
    table_view table;
    desks_view desks;
    tally* shown;
    log_view log;
};

struct job {
    position at;
    uint64_t key;
    uint64_t began;
    uint32_t source;
};

struct alignas(16) loop_state {
    channel_state channels;
    slot_state slots;
    tally counted;
    job at_desks[most_desks];
    /// A bit for each desk.
    uint64_t busy;

    // Of the latest frame.
    job latest;
    call request;
    route to;
    fault flaw;
    uint32_t reply_length;
    uint32_t desk_index;
    bool is_unstarted;

    // The graph scheduler's.
    bool was_relaunched;
    uint64_t shift_ends_at;
};

/// A loop works in this much memory: its state, then a request, then a reply.
QEC_HOST_DEVICE inline size_t scratch_bytes(const geometry& shape) {
    return sizeof(loop_state) + 2 * size_t{shape.buffer_bytes()};
}

enum class step : uint32_t {
    idle,
    moved,
    /// Run `state.to` on `state.request`, then call answer().
    run,
    /// Start the worker of `state.desk_index`, then call started().
    start,
    // Within the loop:
    refuse,
    hand_over
};

template <class Port>
class loop {
public:
    QEC_HOST_DEVICE loop(const loop_view& view, uint8_t* scratch)
        : d_view(view), d_state(*reinterpret_cast<loop_state*>(scratch)),
          d_port(port_of(view, d_state)), d_frame(scratch + sizeof(loop_state)),
          d_reply(d_frame + view.shape.buffer_bytes()) {}

    QEC_HOST_DEVICE loop_state& state() const { return d_state; }

    QEC_HOST_DEVICE step advance(bool looks_for_clients) const {
        if (d_state.busy != 0 && collect())
            return step::moved;
        if (d_state.is_unstarted)
            return step::start;
        const arrival found = d_port.poll(d_frame, looks_for_clients);
        if (found.length == no_frame)
            return step::idle;
        const step next = warp::once([&] { return decide(found); });
        if (next == step::refuse) {
            d_port.answer(found.source, d_state.latest.at, d_reply, d_state.reply_length);
            warp::once([&] {
                count(static_cast<counter>(d_state.flaw));
                pass();
            });
            return step::moved;
        }
        if (next == step::hand_over) {
            hand_over();
            return step::start;
        }
        return next;
    }

    QEC_HOST_DEVICE void answer() const {
        send(d_state.latest, d_state.request, d_frame, d_reply, [&] { pass(); });
    }

    /// In place of answer(). The next step starts the function's sequel.
    QEC_HOST_DEVICE void defer() const {
        warp::once([&] {
            d_state.request.status = status::ok;
            d_state.to.kind = runner::graph;
        });
        hand_over();
    }

    // For the warp's leader:

    QEC_HOST_DEVICE void started() const { d_state.is_unstarted = false; }

    QEC_HOST_DEVICE desk& desk_at(uint32_t index) const {
        return *reinterpret_cast<desk*>(d_view.desks.own_at(index));
    }

    /// For a worker that will never finish.
    QEC_HOST_DEVICE void give_up_on(uint32_t index) const {
        desk_at(index).status = status::internal_error;
        desk_at(index).is_finished = 1;
    }

    QEC_HOST_DEVICE void count(counter which) const {
        store_relaxed(d_view.shown->counts[which], ++d_state.counted.counts[which]);
    }

private:
    QEC_HOST_DEVICE static Port port_of(const loop_view& view, loop_state& state) {
        if constexpr (Port::can_be_shared)
            return {view.slots, view.peers, state.slots};
        else
            return {view.channels, state.channels};
    }

    /// The first busy desk that is such, or `most_desks`.
    template <class IsSuch>
    QEC_HOST_DEVICE uint32_t busy_desk(IsSuch is_such) const {
        for (uint64_t left = d_state.busy; left != 0; left &= left - 1)
            if (is_such(warp::lowest_one(left)))
                return warp::lowest_one(left);
        return most_desks;
    }

    QEC_HOST_DEVICE call call_on(const uint8_t* frame, uint8_t* reply, const header& asked) const {
        return {frame + header_bytes,
                reply + header_bytes,
                asked.num_bytes,
                d_view.shape.slot_bytes - header_bytes,
                asked.code,
                status::ok,
                0};
    }

    /// A frame that lacks some of its payload may still reach its function: with its key alone, and
    /// with `bad_request` as the status so far.
    QEC_HOST_DEVICE bool cuts_down(fault flaw, uint32_t length, call& request) const {
        if ((flaw != fault::oversize && flaw != fault::truncated) ||
            !d_view.table.sees_cut_frames(request.function_id))
            return false;
        const uint32_t kept = lesser(length, d_view.shape.slot_bytes) - header_bytes;
        header cut = header_of(d_frame);
        cut.num_bytes = lesser<uint32_t>(lesser(cut.num_bytes, kept), sizeof(uint64_t));
        set_header(d_frame, cut);
        request.num_arg_bytes = cut.num_bytes;
        request.status = status::bad_request;
        return true;
    }

    /// A frame that must wait is left in its slot, and read again.
    QEC_HOST_DEVICE step decide(const arrival& found) const {
        const uint64_t now = nanoseconds();
        const header asked = header_of(d_frame);
        call request = call_on(d_frame, d_reply, asked);
        const fault screened = screen(asked, found.length, d_view.shape.slot_bytes);
        route to{};
        const int32_t refusal =
            screened == fault::none || cuts_down(screened, found.length, request)
                ? d_view.table.find_route(request, to)
                : status::bad_request;
        const fault flaw = refusal == status::ok     ? fault::none
                           : screened == fault::none ? fault::unknown
                                                     : screened;
        const uint64_t key = flaw == fault::none ? request.key() : 0;
        d_state.latest = {d_port.cursor(found.source), key, now, found.source};

        if constexpr (Port::can_be_shared) {
            if ((flaw == fault::none ? to.owner : 0) != d_view.peers.index) {
                if (flaw == fault::none)
                    d_port.skip(key, to.owner);
                count(num_skipped);
                pass();
                return step::moved;
            }
            if (!d_state.slots.can_answer || (flaw == fault::none && !d_port.is_turn_of(key)))
                return step::idle;
        }
        if (flaw != fault::none) {
            d_state.flaw = flaw;
            d_state.reply_length = refuse(asked, found.length, refusal, d_reply);
            return step::refuse;
        }
        if (busy_desk([&](uint32_t index) { return d_state.at_desks[index].key == key; }) !=
            most_desks)
            return step::idle;
        d_state.request = request;
        d_state.to = to;
        if (to.num_desks > 0) {
            const uint64_t idle_desks = ~d_state.busy & (~uint64_t{0} >> (64 - to.num_desks))
                                                            << to.first_desk;
            if (idle_desks == 0)
                return step::idle;
            d_state.desk_index = warp::lowest_one(idle_desks);
        }
        if (screened != fault::none)
            count(static_cast<counter>(screened));
        return to.kind == runner::function ? step::run : step::hand_over;
    }

    QEC_HOST_DEVICE void hand_over() const {
        const uint32_t index = d_state.desk_index;
        const header asked = header_of(d_frame);
        warp::copy(d_view.desks.own_at(index) + sizeof(desk), d_frame,
                   header_bytes + asked.num_bytes);
        warp::once([&] {
            uint8_t* frame = d_view.desks.workers_at(index) + sizeof(desk);
            call request = call_on(frame, frame + d_view.shape.buffer_bytes(), asked);
            request.status = d_state.request.status;
            static_cast<call&>(desk_at(index)) = request;
            desk_at(index).is_finished = 0;
            d_state.at_desks[index] = d_state.latest;
            d_state.busy |= uint64_t{1} << index;
            d_state.is_unstarted = true;
            pass();
        });
    }

    /// Answers for one worker that has finished.
    QEC_HOST_DEVICE bool collect() const {
        const uint32_t index = warp::once([&] {
            return busy_desk(
                [&](uint32_t each) { return acquire(desk_at(each).is_finished) != 0; });
        });
        if (index == most_desks)
            return false;
        auto* frame = reinterpret_cast<uint8_t*>(&desk_at(index) + 1);
        send(d_state.at_desks[index], desk_at(index), frame, frame + d_view.shape.buffer_bytes(),
             [&] {
                 d_state.busy &= ~(uint64_t{1} << index);
                 show_done();
             });
        return true;
    }

    template <class Then>
    QEC_HOST_DEVICE void send(const job& done, const call& ran, const uint8_t* frame,
                              uint8_t* reply, Then then) const {
        const uint32_t length =
            warp::once([&] { return seal(header_of(frame), ran, d_view.shape.slot_bytes, reply); });
        d_port.answer(done.source, done.at, reply, length);
        const uint32_t time = warp::once([&] {
            then();
            const auto taken =
                static_cast<uint32_t>(lesser<uint64_t>(nanoseconds() - done.began, ~0U));
            store_relaxed(d_view.shown->bins[bin_of(taken)], ++d_state.counted.bins[bin_of(taken)]);
            if (header_of(reply).code != 0)
                count(num_failed);
            count(num_calls);
            return taken;
        });
        if (d_view.log.words != nullptr) {
            d_view.log.write(d_state.counted.counts[num_calls] - 1, frame, reply, time);
            warp::sync();
        }
    }

    QEC_HOST_DEVICE void pass() const {
        d_port.cursor(d_state.latest.source).advance(d_view.shape.num_slots);
        show_done();
    }

    QEC_HOST_DEVICE void show_done() const {
        if constexpr (Port::can_be_shared) {
            uint64_t done = d_port.cursor(0).count;
            for (uint64_t left = d_state.busy; left != 0; left &= left - 1)
                done = lesser(done, d_state.at_desks[warp::lowest_one(left)].at.count);
            d_port.show_done(done);
        }
    }

    const loop_view& d_view;
    loop_state& d_state;
    const Port d_port;
    uint8_t* const d_frame;
    uint8_t* const d_reply;
};

} // namespace gr::qec::ring::detail
