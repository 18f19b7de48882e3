#pragma once

#include <gnuradio/qec/ring/detail/channel_port.h>
#include <gnuradio/qec/ring/detail/message_queue.h>
#include <gnuradio/qec/ring/detail/slot_port.h>
#include <gnuradio/qec/ring/detail/trace.h>

// The polling loop of every dispatcher: on a host thread, in a resident kernel, and in the graph
// scheduler. It never waits. Its caller runs the functions and starts the workers.

namespace gr::qec::ring::detail {

constexpr uint32_t max_inflight_slots = 64;
/// The status by which a device function hands a call on to its sequel.
constexpr int32_t deferred = INT32_MIN;

struct inflight_slots_view {
    uint8_t* for_dispatcher;
    /// The same memory, as workers reach it.
    uint8_t* for_workers;
    size_t stride;
    /// The graph::handle() of each desk that has a graph, for the scheduler.
    void* const* graphs;
    /// A device dispatcher may have one in host memory, for a host thread. Else they are null.
    uint8_t* host_for_dispatcher;
    uint8_t* host_for_worker;
    uint32_t host_index;

    QEC_HOST_DEVICE bool is_on_host(uint32_t index) const {
        return host_for_dispatcher != nullptr && index == host_index;
    }
    QEC_HOST_DEVICE uint8_t* dispatcher_address(uint32_t index) const {
        return is_on_host(index) ? host_for_dispatcher : for_dispatcher + index * stride;
    }
    QEC_HOST_DEVICE uint8_t* worker_address(uint32_t index) const {
        return is_on_host(index) ? host_for_worker : for_workers + index * stride;
    }
};

struct loop_view {
    geometry shape;
    /// Served if its `words` are not null, else `slots` is.
    channels_view channels;
    slots_view slots;
    peer_view peers;
    table_view table;
    inflight_slots_view inflight;
    dispatcher_counters* published_counters;
    log_view log;
};

struct call_origin {
    position at;
    uint64_t key;
    uint64_t began;
    uint32_t source;
};

struct alignas(16) loop_state {
    channel_state channels;
    slot_state slots;
    dispatcher_counters local_counters;
    call_origin inflight_calls[max_inflight_slots];
    /// A bit for each desk.
    uint64_t busy;

    // Of the latest frame.
    call_origin latest;
    call request;
    route to;
    frame_error error;
    uint32_t reply_length;
    uint32_t inflight_index;
    bool needs_start;

    // The graph scheduler's.
    bool was_relaunched;
    uint64_t slice_ends_at;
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
        if (d_state.busy != 0 && answer_finished_worker())
            return step::moved;
        if (d_state.needs_start)
            return step::start;
        const poll_result found = d_port.poll(d_frame, looks_for_clients);
        if (found.length == no_frame)
            return step::idle;
        const step next = warp::once([&] { return route_frame(found); });
        if (next == step::refuse) {
            d_port.answer(found.source, d_state.latest.at, d_reply, d_state.reply_length);
            warp::once([&] {
                count(static_cast<counter>(d_state.error));
                advance_cursor();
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
        send(d_state.latest, d_state.request, d_frame, d_reply, [&] { advance_cursor(); });
    }

    /// In place of answer(). The next step starts the function's sequel.
    QEC_HOST_DEVICE void defer() const {
        warp::once([&] {
            d_state.request.status = status::ok;
            d_state.to.kind = executor::graph;
        });
        hand_over();
    }

    // For the warp's leader:

    QEC_HOST_DEVICE void started() const { d_state.needs_start = false; }

    QEC_HOST_DEVICE inflight_slot& inflight_slot_at(uint32_t index) const {
        return *reinterpret_cast<inflight_slot*>(d_view.inflight.dispatcher_address(index));
    }

    /// For a worker that will never finish.
    QEC_HOST_DEVICE void fail_inflight_call(uint32_t index) const {
        inflight_slot_at(index).status = status::internal_error;
        inflight_slot_at(index).is_finished = 1;
    }

    QEC_HOST_DEVICE void count(counter which) const {
        store_relaxed(d_view.published_counters->counts[which],
                      ++d_state.local_counters.counts[which]);
    }

private:
    QEC_HOST_DEVICE static Port port_of(const loop_view& view, loop_state& state) {
        if constexpr (Port::can_be_shared)
            return {view.slots, view.peers, state.slots};
        else
            return {view.channels, state.channels};
    }

    /// The first busy desk that is such, or `most_desks`.
    template <class Predicate>
    QEC_HOST_DEVICE uint32_t find_busy_slot(Predicate matches) const {
        for (uint64_t remaining = d_state.busy; remaining != 0; remaining &= remaining - 1)
            if (matches(warp::lowest_one(remaining)))
                return warp::lowest_one(remaining);
        return max_inflight_slots;
    }

    QEC_HOST_DEVICE call call_on(const uint8_t* frame, uint8_t* reply,
                                 const header& request_header) const {
        return {frame + header_bytes,
                reply + header_bytes,
                request_header.num_bytes,
                d_view.shape.slot_bytes - header_bytes,
                request_header.code,
                status::ok,
                0};
    }

    /// A frame that lacks some of its payload may still reach its function: with its key alone, and
    /// with `bad_request` as the status so far.
    QEC_HOST_DEVICE bool truncate_to_key(frame_error error, uint32_t length, call& request) const {
        if ((error != frame_error::oversize && error != frame_error::truncated) ||
            !d_view.table.sees_cut_frames(request.function_id))
            return false;
        const uint32_t num_kept_bytes = min_of(length, d_view.shape.slot_bytes) - header_bytes;
        header shortened = header_of(d_frame);
        shortened.num_bytes =
            min_of<uint32_t>(min_of(shortened.num_bytes, num_kept_bytes), sizeof(uint64_t));
        set_header(d_frame, shortened);
        request.num_arg_bytes = shortened.num_bytes;
        request.status = status::bad_request;
        return true;
    }

    /// A frame that must wait is left in its slot, and read again.
    QEC_HOST_DEVICE step route_frame(const poll_result& found) const {
        const uint64_t now = nanoseconds();
        const header request_header = header_of(d_frame);
        call request = call_on(d_frame, d_reply, request_header);
        const frame_error header_error =
            validate_header(request_header, found.length, d_view.shape.slot_bytes);
        route to{};
        const int32_t route_status = header_error == frame_error::none ||
                                             truncate_to_key(header_error, found.length, request)
                                         ? d_view.table.find_route(request, to)
                                         : status::bad_request;
        const frame_error error = route_status == status::ok          ? frame_error::none
                                  : header_error == frame_error::none ? frame_error::unknown
                                                                      : header_error;
        const uint64_t key = error == frame_error::none ? request.key() : 0;
        d_state.latest = {d_port.cursor(found.source), key, now, found.source};

        if constexpr (Port::can_be_shared) {
            if ((error == frame_error::none ? to.owner : 0) != d_view.peers.index) {
                if (error == frame_error::none)
                    d_port.skip(key, to.owner);
                count(num_skipped);
                advance_cursor();
                return step::moved;
            }
            if (!d_state.slots.can_answer ||
                (error == frame_error::none && !d_port.is_turn_of(key)))
                return step::idle;
        }
        if (error != frame_error::none) {
            d_state.error = error;
            d_state.reply_length =
                write_error_reply(request_header, found.length, route_status, d_reply);
            return step::refuse;
        }
        if (find_busy_slot([&](uint32_t index) {
                return d_state.inflight_calls[index].key == key;
            }) != max_inflight_slots)
            return step::idle;
        d_state.request = request;
        d_state.to = to;
        if (to.num_inflight > 0) {
            const uint64_t idle_slots = ~d_state.busy & (~uint64_t{0} >> (64 - to.num_inflight))
                                                            << to.first_inflight;
            if (idle_slots == 0)
                return step::idle;
            d_state.inflight_index = warp::lowest_one(idle_slots);
        }
        if (header_error != frame_error::none)
            count(static_cast<counter>(header_error));
        return to.kind == executor::function ? step::run : step::hand_over;
    }

    QEC_HOST_DEVICE void hand_over() const {
        const uint32_t index = d_state.inflight_index;
        const header request_header = header_of(d_frame);
        warp::copy(d_view.inflight.dispatcher_address(index) + sizeof(inflight_slot), d_frame,
                   header_bytes + request_header.num_bytes);
        warp::once([&] {
            uint8_t* frame = d_view.inflight.worker_address(index) + sizeof(inflight_slot);
            call request = call_on(frame, frame + d_view.shape.buffer_bytes(), request_header);
            request.status = d_state.request.status;
            static_cast<call&>(inflight_slot_at(index)) = request;
            inflight_slot_at(index).is_finished = 0;
            d_state.inflight_calls[index] = d_state.latest;
            d_state.busy |= uint64_t{1} << index;
            d_state.needs_start = true;
            advance_cursor();
        });
    }

    /// Answers for one worker that has finished.
    QEC_HOST_DEVICE bool answer_finished_worker() const {
        const uint32_t index = warp::once([&] {
            return find_busy_slot([&](uint32_t candidate) {
                return acquire(inflight_slot_at(candidate).is_finished) != 0;
            });
        });
        if (index == max_inflight_slots)
            return false;
        auto* frame = reinterpret_cast<uint8_t*>(&inflight_slot_at(index) + 1);
        send(d_state.inflight_calls[index], inflight_slot_at(index), frame,
             frame + d_view.shape.buffer_bytes(), [&] {
                 d_state.busy &= ~(uint64_t{1} << index);
                 publish_done();
             });
        return true;
    }

    template <class AfterReply>
    QEC_HOST_DEVICE void send(const call_origin& done, const call& finished, const uint8_t* frame,
                              uint8_t* reply, AfterReply after_reply) const {
        const uint32_t length = warp::once([&] {
            return write_reply_header(header_of(frame), finished, d_view.shape.slot_bytes, reply);
        });
        d_port.answer(done.source, done.at, reply, length);
        const uint32_t time = warp::once([&] {
            after_reply();
            const auto elapsed =
                static_cast<uint32_t>(min_of<uint64_t>(nanoseconds() - done.began, ~0U));
            store_relaxed(d_view.published_counters->bins[bin_of(elapsed)],
                          ++d_state.local_counters.bins[bin_of(elapsed)]);
            if (header_of(reply).code != 0)
                count(num_failed);
            count(num_calls);
            return elapsed;
        });
        if (d_view.log.words != nullptr) {
            d_view.log.write(d_state.local_counters.counts[num_calls] - 1, frame, reply, time);
            warp::sync();
        }
    }

    QEC_HOST_DEVICE void advance_cursor() const {
        d_port.cursor(d_state.latest.source).advance(d_view.shape.num_slots);
        publish_done();
    }

    QEC_HOST_DEVICE void publish_done() const {
        if constexpr (Port::can_be_shared) {
            uint64_t done = d_port.cursor(0).count;
            for (uint64_t remaining = d_state.busy; remaining != 0; remaining &= remaining - 1)
                done = min_of(done, d_state.inflight_calls[warp::lowest_one(remaining)].at.count);
            d_port.publish_done(done);
        }
    }

    const loop_view& d_view;
    loop_state& d_state;
    const Port d_port;
    uint8_t* const d_frame;
    uint8_t* const d_reply;
};

} // namespace gr::qec::ring::detail
