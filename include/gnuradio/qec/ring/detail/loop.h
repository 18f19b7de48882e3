// The polling loop of every dispatcher: on a host thread, in a persistent kernel, and in the graph
// scheduler. It reads requests from a ring, checks and routes them, and writes the replies. It is
// written for one warp, which on the host is one thread. Its caller runs the functions and starts
// the workers, as each step tells it to.
//
// A function either runs inline, or on a worker: a CUDA graph, another persistent kernel or a host
// thread. A worker gets a copy of its call in an in-flight slot, and sets a flag there when it has
// finished. The loop keeps these invariants:
//
// - It never waits. A frame that cannot be served yet stays in its slot, and is read again.
// - It copies a frame before it examines it, so a client cannot change what has been checked.
// - Calls with the same routing key run one at a time, in the order in which they are read.
// - Only the loop touches the ring, and workers never do.
// - A call's counters and trace record are written after its reply, so they do not delay it.

#pragma once

#include <gnuradio/qec/ring/detail/channel_port.h>
#include <gnuradio/qec/ring/detail/message_queue.h>
#include <gnuradio/qec/ring/detail/slot_port.h>
#include <gnuradio/qec/ring/detail/trace.h>

namespace gr::qec::ring::detail {

/// The most calls that one dispatcher's workers can hold: one for each bit of `loop_state::busy`.
constexpr uint32_t max_inflight_slots = 64;
/// The status by which a device function leaves the rest of a call to its deferred graph.
constexpr int32_t deferred = INT32_MIN;

/// Points to a dispatcher's in-flight slots. Each is an inflight_slot, then a buffer for the
/// request, then one for the reply.
struct inflight_slots_view {
    /// The first slot, at the address by which the loop reaches it.
    uint8_t* for_dispatcher;
    /// The same memory, at the address by which workers reach it.
    uint8_t* for_workers;
    /// The bytes from one slot to the next.
    size_t stride;
    /// For the graph scheduler, the graph::handle() of each slot that has a graph.
    void* const* graphs;
    /// A device dispatcher may keep one slot in host memory, for a host thread. These fields are
    /// its two addresses and its index. The addresses are null if there is no such slot.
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

/// Everything that a loop is given, which stays the same while it runs. All pointers are addresses
/// on the device where the loop runs.
struct loop_view {
    geometry shape;
    /// The loop serves `channels` if their `words` are not null, and otherwise `slots`.
    channels_view channels;
    slots_view slots;
    /// The other dispatchers that share `slots`.
    peer_view peers;
    table_view table;
    inflight_slots_view inflight;
    /// The copy of the counters that the host reads. The loop only writes it.
    dispatcher_counters* published_counters;
    log_view log;
};

/// What the loop must remember about a call in order to answer it.
struct call_origin {
    /// The position of the request in its ring or channel.
    position at;
    /// The routing key.
    uint64_t key;
    /// The time at which the loop read the request, in nanoseconds.
    uint64_t began;
    /// The channel on which the request came, or 0 for a ring of slots.
    uint32_t source;
};

/// All of a loop's mutable state. A device dispatcher saves it between launches, in 16-byte chunks.
struct alignas(16) loop_state {
    /// The state of both kinds of port, of which a loop uses one.
    channel_state channels;
    slot_state slots;
    /// The loop counts here, so that it never has to read host memory back.
    dispatcher_counters local_counters;
    /// The origin of the call in each busy in-flight slot.
    call_origin inflight_calls[max_inflight_slots];
    /// Bit n is set while in-flight slot n holds a call.
    uint64_t busy;

    /// The origin of the frame that was read last. The fields down to `needs_start` also describe
    /// that frame.
    call_origin latest;
    call request;
    /// The route that was found for the request.
    route to;
    /// If the frame is rejected, these are the reason and the length of the error reply.
    frame_error error;
    uint32_t reply_length;
    /// The in-flight slot that was chosen for the call.
    uint32_t inflight_index;
    /// Whether the call is in that slot, but its worker has not been started yet.
    bool needs_start;

    /// The graph scheduler sets this when it exits for a tail launch of itself.
    bool was_relaunched;
    /// The time, in nanoseconds, at which the time slice that such a launch continues will end.
    uint64_t slice_ends_at;
};

/// Returns the size of a loop's scratch memory, which holds its state, a request and a reply.
QEC_HOST_DEVICE inline size_t scratch_bytes(const geometry& shape) {
    return sizeof(loop_state) + 2 * size_t{shape.buffer_bytes()};
}

/// What loop::advance() did, or what its caller must do next.
enum class step : uint32_t {
    /// There was nothing that could be done.
    idle,
    /// The loop made progress, and needs nothing from its caller.
    moved,
    /// The caller must run the function `state.to` on `state.request`, and then call answer().
    run,
    /// The caller must start the worker of `state.inflight_index`, and then call started().
    start,
    /// The frame gets an error reply. advance() does this itself, and never returns this value.
    refuse,
    /// The call moves to an in-flight slot. advance() does this itself, and returns `start`.
    hand_over
};

/// The dispatcher loop over one layout of ring: `Port` is channel_port or slot_port. An object
/// holds only references, and all state is in the scratch memory.
template <class Port>
class loop {
public:
    /// `scratch` has scratch_bytes() bytes, and starts with an initialised loop_state. It and
    /// `view` must outlive the loop.
    QEC_HOST_DEVICE loop(const loop_view& view, uint8_t* scratch)
        : d_view(view), d_state(*reinterpret_cast<loop_state*>(scratch)),
          d_port(port_of(view, d_state)), d_frame(scratch + sizeof(loop_state)),
          d_reply(d_frame + view.shape.buffer_bytes()) {}

    QEC_HOST_DEVICE loop_state& state() const { return d_state; }

    /// Takes one step: it answers for a finished worker, or else polls for a request and routes it.
    /// With `looks_for_clients`, the poll also checks for newly claimed channels. All threads of
    /// the warp call this together, as they do answer() and defer().
    QEC_HOST_DEVICE step advance(bool looks_for_clients) const {
        if (d_state.busy != 0 && answer_finished_worker())
            return step::moved;
        if (d_state.needs_start)
            return step::start;
        const poll_result found = d_port.poll(d_frame, looks_for_clients);
        if (found.length == no_frame)
            return step::idle;
        const step next = warp::run_on_leader([&] { return route_frame(found); });
        if (next == step::refuse) {
            d_port.answer(found.source, d_state.latest.at, d_reply, d_state.reply_length);
            warp::run_on_leader([&] {
                count(static_cast<counter>(d_state.error));
                count(num_refused);
                advance_cursor();
            });
            if (d_view.log.words != nullptr)
                log_refusal(found.length);
            return step::moved;
        }
        if (next == step::hand_over) {
            hand_over();
            return step::start;
        }
        return next;
    }

    /// Sends the reply to the call that has just run inline, and moves on to the next frame.
    QEC_HOST_DEVICE void answer() const {
        send(d_state.latest, d_state.request, d_frame, d_reply, [&] { advance_cursor(); });
    }

    /// Replaces answer() for a call that its function deferred. It moves the call to an in-flight
    /// slot, and the next step starts the function's deferred graph.
    QEC_HOST_DEVICE void defer() const {
        warp::run_on_leader([&] {
            d_state.request.status = status::ok;
            d_state.to.kind = executor::graph;
        });
        hand_over();
    }

    // Only the warp's leader calls the remaining public functions.

    /// Records that the caller has started the worker that `step::start` asked for.
    QEC_HOST_DEVICE void started() const { d_state.needs_start = false; }

    QEC_HOST_DEVICE inflight_slot& inflight_slot_at(uint32_t index) const {
        return *reinterpret_cast<inflight_slot*>(d_view.inflight.dispatcher_address(index));
    }

    /// Finishes a call with `internal_error`, on behalf of a worker that will never finish it.
    QEC_HOST_DEVICE void fail_inflight_call(uint32_t index) const {
        inflight_slot_at(index).status = status::internal_error;
        inflight_slot_at(index).is_finished = 1;
    }

    /// Increments a counter, and publishes its new value to the host.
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

    /// Returns the first busy in-flight slot whose index `matches` accepts, or `max_inflight_slots`
    /// if there is none.
    template <class Predicate>
    QEC_HOST_DEVICE uint32_t find_busy_slot(Predicate matches) const {
        for (uint64_t remaining = d_state.busy; remaining != 0; remaining &= remaining - 1)
            if (matches(warp::lowest_set_bit(remaining)))
                return warp::lowest_set_bit(remaining);
        return max_inflight_slots;
    }

    /// Makes the call whose arguments are the payload of `frame`, and whose result is that of
    /// `reply`.
    QEC_HOST_DEVICE call call_on(const uint8_t* frame, uint8_t* reply,
                                 const header& request_header) const {
        return {frame + header_bytes,
                reply + header_bytes,
                request_header.num_bytes,
                d_view.shape.slot_bytes - header_bytes,
                request_header.code,
                status::ok,
                0,
                0};
    }

    /// Lets an oversize or truncated frame reach its function, if the function asked for such
    /// frames, and returns whether it does. The call then has at most its key as arguments, and
    /// starts with the status `bad_request`.
    QEC_HOST_DEVICE bool truncate_to_key(frame_error error, uint32_t length, call& request) const {
        if ((error != frame_error::oversize && error != frame_error::truncated) ||
            !d_view.table.accepts_truncated_frames(request.function_id))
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

    /// Checks and routes the frame that was just read, and returns what is to be done with it. It
    /// returns `idle` for a frame that must wait: for an earlier call with its key, for an
    /// in-flight slot, or for its reply's slot. Such a frame is left in the ring, and read again.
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
            // Dispatcher 0 answers the frames that are rejected.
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
            d_state.inflight_index = warp::lowest_set_bit(idle_slots);
        }
        if (header_error != frame_error::none)
            count(static_cast<counter>(header_error));
        return to.kind == executor::function ? step::run : step::hand_over;
    }

    /// Copies the current request to its in-flight slot, marks that slot busy, and moves on to the
    /// next frame.
    QEC_HOST_DEVICE void hand_over() const {
        const uint32_t index = d_state.inflight_index;
        const header request_header = header_of(d_frame);
        warp::copy(d_view.inflight.dispatcher_address(index) + sizeof(inflight_slot), d_frame,
                   header_bytes + request_header.num_bytes);
        warp::run_on_leader([&] {
            uint8_t* frame = d_view.inflight.worker_address(index) + sizeof(inflight_slot);
            call request = call_on(frame, frame + d_view.shape.buffer_bytes(), request_header);
            request.status = d_state.request.status;
            request.order = d_state.request.order;
            static_cast<call&>(inflight_slot_at(index)) = request;
            inflight_slot_at(index).is_finished = 0;
            d_state.inflight_calls[index] = d_state.latest;
            d_state.busy |= uint64_t{1} << index;
            d_state.needs_start = true;
            advance_cursor();
        });
    }

    /// Sends the reply of one worker that has finished, and frees its in-flight slot. It returns
    /// false if no worker has finished.
    QEC_HOST_DEVICE bool answer_finished_worker() const {
        const uint32_t index = warp::run_on_leader([&] {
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

    /// Sends the reply to a call that has run. The leader then runs `after_reply`, and the call is
    /// counted and traced.
    template <class AfterReply>
    QEC_HOST_DEVICE void send(const call_origin& done, const call& finished, const uint8_t* frame,
                              uint8_t* reply, AfterReply after_reply) const {
        const uint32_t length = warp::run_on_leader([&] {
            return write_reply_header(header_of(frame), finished, d_view.shape.slot_bytes, reply);
        });
        d_port.answer(done.source, done.at, reply, length);
        const uint32_t time = warp::run_on_leader([&] {
            after_reply();
            const auto elapsed =
                static_cast<uint32_t>(min_of<uint64_t>(nanoseconds() - done.began, ~0U));
            store_relaxed(d_view.published_counters->bins[bin_of(elapsed)],
                          ++d_state.local_counters.bins[bin_of(elapsed)]);
            if (const uint32_t code = header_of(reply).code; code != 0) {
                count(num_failed);
                count(static_cast<counter>(num_with_status + min_of(code, max_counted_status) - 1));
            }
            count(num_calls);
            return elapsed;
        });
        if (d_view.log.words != nullptr) {
            d_view.log.write(latest_record(), frame, reply, time, finished.order, frame_error::none,
                             done.began);
            warp::sync();
        }
    }

    /// Returns the number in the log of the frame that was counted last.
    QEC_HOST_DEVICE uint64_t latest_record() const {
        const uint64_t* counts = d_state.local_counters.counts;
        return counts[num_calls] + counts[num_refused] - 1;
    }

    /// Logs the frame of `length` bytes that has just been refused, as far as it arrived.
    QEC_HOST_DEVICE void log_refusal(uint32_t length) const {
        warp::run_on_leader([&] {
            header reply_header = header_of(d_reply);
            header arrived{0, 0, 0, reply_header.request_id, 0};
            if (length >= header_bytes) {
                arrived = header_of(d_frame);
                arrived.num_bytes = min_of(arrived.num_bytes,
                                           min_of(length, d_view.shape.slot_bytes) - header_bytes);
            }
            set_header(d_frame, arrived);
            if (d_state.reply_length == 0)
                reply_header.code = static_cast<uint32_t>(no_reply);
            set_header(d_reply, reply_header);
        });
        d_view.log.write(latest_record(), d_frame, d_reply, 0, 0, d_state.error,
                         d_state.latest.began);
        warp::sync();
    }

    /// Moves past the frame that was read last.
    QEC_HOST_DEVICE void advance_cursor() const {
        d_port.cursor(d_state.latest.source).advance(d_view.shape.num_slots);
        publish_done();
    }

    /// Tells the peers on a shared ring how far this dispatcher is done: up to its oldest call that
    /// is still in flight, or else up to its cursor.
    QEC_HOST_DEVICE void publish_done() const {
        if constexpr (Port::can_be_shared) {
            uint64_t done = d_port.cursor(0).count;
            for (uint64_t remaining = d_state.busy; remaining != 0; remaining &= remaining - 1)
                done =
                    min_of(done, d_state.inflight_calls[warp::lowest_set_bit(remaining)].at.count);
            d_port.publish_done(done);
        }
    }

    const loop_view& d_view;
    loop_state& d_state;
    const Port d_port;
    /// The private copy of the current request, and the buffer for its reply.
    uint8_t* const d_frame;
    uint8_t* const d_reply;
};

} // namespace gr::qec::ring::detail
