// This file is the state machine of a served decoder, which answers CUDA-Q's three calls. It is
// host/device logic: a host thread or a whole thread block runs the same code.
//
// A volume, in CUDA-Q's word, is all the measurements of one shot. A client sends it in any number
// of enqueues, fetches the accumulated corrections with a get, and starts afresh with a reset. The
// decoder is in one of these states:
//
//     collecting    It starts here, and waits for the rest of a volume. A get replies not_ready.
//                   The enqueue that completes the volume decodes it, and XORs the predicted
//                   flips into the corrections, which leads to result_ready.
//     result_ready  A get returns the corrections, and acts as a reset if its flag says so. An
//                   enqueue starts the next volume, whose flips add to the same corrections.
//     failed        An enqueue was malformed or overran the volume, or decoding failed. Enqueued
//                   bits are discarded, and a get replies internal_error.
//     dropped       An enqueue's counter was out of sequence. Enqueued bits are discarded, and a
//                   get replies syndromes_dropped.
//
// A reset leads from any state to collecting, with zeroed corrections. Each enqueue adds its bits
// to the detectors at once, so the last one has little to do but decode. docs/server.md has the
// status of each call in each state.

#pragma once

#include "decode/api/results.h"
#include "gpu/warp_lanes.h"
#include "service/served_counts.h"
#include "service/wire.h"
#include "util/bits.h"
#include "util/csr_matrix.h"
#include <gnuradio/qec/decode/batch.h>

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/gpu/detail/atomics.h>
#include <gnuradio/qec/gpu/detail/warp.h>

namespace gr::qec::service {

/// The states that the top of this file describes.
enum class phase : uint32_t { collecting, result_ready, failed, dropped };

/// What a decoder remembers between calls. It is all zeros when a run starts.
struct decoder_state {
    /// A spin lock that is held for the whole of a call, since calls may come from several rings.
    uint32_t lock;
    phase current_phase;
    /// The number of bits of the current volume that have arrived.
    uint32_t num_bits;
    /// Whether the next enqueue's counter may be 0, because none has come since the last reset.
    bool may_restart;
    /// Whether a volume has been decoded with its gap since the last reset, and the smallest such
    /// gap.
    bool has_gap;
    float min_gap;
    /// The number of calls so far, modulo 2^32.
    uint32_t num_calls;
    /// The counter that the next enqueue should have, if counters are checked.
    uint64_t next_counter;
    /// It is set once another kernel has taken a volume to decode, and points to a word that is odd
    /// until the outcome is there. The next call waits for that. See decode/device_decoders.h.
    const uint32_t* pending_decode;
    /// The decoder's own copy of its counts, so that it never reads the published ones back.
    served_counts counts;
};

using decode::unfinished;

/// A decoder's calls put their number in `ring::call::order`, above these bits. The first is always
/// set. The others say that the call decoded a volume to its end, and that it left the decoder as a
/// reset does.
namespace order_bits {
constexpr uint32_t numbered = 1;
constexpr uint32_t ended_volume = 2;
constexpr uint32_t cleared = 4;
constexpr uint32_t count = 3;
} // namespace order_bits

/// The function of a call that no client can make. It only waits for any volume that another kernel
/// is decoding, and applies its outcome.
inline constexpr uint32_t commit_id = 0;

/// Points to a served decoder's state and tables, and runs the calls on them. It owns nothing, and
/// is copied into kernels. All threads of a block must call a function that takes a gpu::team, and
/// only one thread may call any other.
struct decoder_view {
    decoder_state* state;
    /// The packed detection events of the current volume, as far as it has arrived.
    uint8_t* detectors;
    /// The decoder's outputs for one volume: a status byte, and then the packed observables.
    uint8_t* outcome;
    /// The decoder's output for one volume's gap. It is null if the decoder was not asked for gaps.
    float* gap;
    /// The XOR of the observables of all volumes since the last reset, which a get returns.
    uint8_t* corrections;
    /// A copy of the counts in host memory, which any thread may read while calls run.
    served_counts* published_counts;
    gpu::stop_view stop;

    /// For each measurement, the detectors that it flips. It is null if the enqueued bits are the
    /// detectors themselves.
    util::csr_view detectors_by_measurement;
    /// The packed values of the detectors when all measurements are 0.
    const uint8_t* offsets;
    uint32_t bits_per_volume;
    uint32_t detector_bytes;
    uint32_t num_observables;
    /// The number of a volume's detectors if their detection events are counted, and otherwise 0.
    uint32_t num_counted_detectors;

    /// Bit s is set if a volume whose shot_status is s makes the decoder fail.
    uint8_t failing_statuses;
    /// Whether the counters of enqueues must be consecutive.
    bool checks_counter;
    /// Bit m is set if an enqueue may name the mapping m.
    uint16_t mappings;
    /// A get may also ask for this many bits, and then gets only the observables that the next
    /// field lists. It is 0 if there is no such list.
    uint32_t num_listed_observables;
    const uint32_t* listed_observables;

    /// Returns a batch of one shot that reads the detectors at `shot`, and writes to `outputs`,
    /// which is laid out as `outcome` is.
    QEC_HOST_DEVICE decode::batch shot_at(const uint8_t* shot, uint8_t* outputs) const {
        return {.num_shots = 1,
                .detectors = shot,
                .observables = outputs + 1,
                .status = outputs,
                .stop = stop,
                .gap = gap};
    }
    /// Returns the batch that decodes the current volume into `outcome`.
    QEC_HOST_DEVICE decode::batch shot() const { return shot_at(detectors, outcome); }
    QEC_HOST_DEVICE size_t outcome_bytes() const { return 1 + util::item_bytes(num_observables); }

    /// Runs an enqueue, except for the decoding. If it completes a volume, this returns true with
    /// the lock still held. The caller must then decode shot() and call finish_volume().
    QEC_HOST_DEVICE bool enqueue(ring::call& request, gpu::team block) const {
        if (!block.sync(block.rank == 0 && admit_enqueue(request)))
            return false;
        const uint32_t first = state->num_bits;
        const auto count = static_cast<uint32_t>(header_of<enqueue_header>(request).num_bits);
        if (first == 0) {
            for (uint32_t byte = block.rank; byte < detector_bytes; byte += block.size)
                detectors[byte] = offsets[byte];
            block.sync();
        }
        for (uint32_t bit = block.rank; bit < count; bit += block.size)
            if (util::get_bit(request.args + sizeof(enqueue_header), bit))
                flip_detectors_of(first + bit);
        const bool is_complete = first + count == bits_per_volume;
        if (is_complete && block.rank == 0) {
            outcome[0] = unfinished;
            request.order |= order_bits::ended_volume;
        }
        block.sync();
        if (!is_complete && block.rank == 0) {
            state->num_bits = first + count;
            state->current_phase = phase::collecting;
            unlock();
        }
        if (is_complete && num_counted_detectors != 0 && block.rank < gpu::warp_lanes::size)
            count_detection_events(detectors, detector_bytes, num_counted_detectors);
        return is_complete;
    }

    /// Counts packed detectors, and those of them that have fired. The threads of a block's first
    /// warp call this together.
    QEC_HOST_DEVICE void count_detection_events(const uint8_t* bits, uint32_t num_bytes,
                                                uint32_t num_detectors) const {
        using lanes = gpu::warp_lanes;
        uint32_t num_events = 0;
        for (uint32_t byte = lanes::rank(); byte < num_bytes; byte += lanes::size)
            num_events += bits[byte] != 0 ? gpu::count_ones(bits[byte]) : 0;
        num_events = lanes::reduce_add(num_events);
        gpu::on_leader<lanes>([&] {
            count(&served_counts::detection_events, num_events);
            count(&served_counts::detectors, num_detectors);
        });
    }

    /// Ends the enqueue that completed a volume, and releases the lock. Call it once all threads
    /// have finished decoding. If another kernel has taken the volume instead, pass the word that
    /// is odd until it is done, and the next call will apply the outcome.
    QEC_HOST_DEVICE void finish_volume(const uint32_t* pending_decode = nullptr) const {
        count(&decoder_counts::decodes);
        state->num_bits = 0;
        state->pending_decode = pending_decode;
        if (pending_decode == nullptr)
            apply_outcome();
        unlock();
    }

    /// XORs the decoded observables into the corrections, or fails the decoder if the status says
    /// so. The loads are volatile so that they bypass a GPU's L1 cache, since invalidating that
    /// would delay the reply. The first few are issued together, so that their latencies overlap.
    QEC_HOST_DEVICE void apply_outcome() const {
        const volatile uint8_t* uncached = outcome;
        const uint32_t num_bytes = util::packed_bytes(num_observables);
        constexpr uint32_t num_prefetched = 4;
        uint8_t first[num_prefetched + 1] = {};
        QEC_UNROLL
        for (uint32_t byte = 0; byte <= num_prefetched; ++byte)
            if (byte <= num_bytes)
                first[byte] = uncached[byte];
        if (first[0] != static_cast<uint8_t>(shot_status::solved) && !survives_unsolved(first[0]))
            return;
        QEC_UNROLL
        for (uint32_t byte = 0; byte < num_prefetched; ++byte)
            if (byte < num_bytes)
                corrections[byte] ^= first[1 + byte];
        for (uint32_t byte = num_prefetched; byte < num_bytes; ++byte)
            corrections[byte] ^= uncached[1 + byte];
        state->current_phase = phase::result_ready;
        if (gap != nullptr) {
            const float latest = *static_cast<const volatile float*>(gap);
            state->min_gap = state->has_gap ? gpu::smaller(state->min_gap, latest) : latest;
            state->has_gap = true;
        }
    }

    /// Counts a volume whose status byte says that it was not solved. If that makes the decoder
    /// fail, it does so, and this returns false.
    QEC_HOST_DEVICE bool survives_unsolved(uint8_t result) const {
        if (result == unfinished) {
            fail(phase::failed, &served_counts::failed_interrupted);
            return false;
        }
        const bool gave_up = result == static_cast<uint8_t>(shot_status::gave_up);
        count(gave_up ? &served_counts::gave_up : &served_counts::unexplained);
        if ((failing_statuses >> result & 1) == 0)
            return true;
        fail(phase::failed,
             gave_up ? &served_counts::failed_gave_up : &served_counts::failed_unexplained);
        return false;
    }

    /// Runs a get, which replies with the corrections if they are ready. It also answers a get of
    /// logical measurements, as a decoder does that has none.
    QEC_HOST_DEVICE void get(ring::call& request) const {
        if (!lock(request, &decoder_counts::gets))
            return;
        request.status = request.function_id == logical_id ? status_of_logical_get(request, 0)
                                                           : status_of_get(request);
        if (request.status == status::ok) {
            reply_with(corrections, request);
            if (request.function_id == gap_id) {
                std::memcpy(request.result + request.num_result_bytes, &state->min_gap,
                            sizeof(float));
                request.num_result_bytes += sizeof(float);
            }
            if (header_of<get_header>(request).resets != 0)
                clear(request);
        } else if (request.status != status::not_ready) {
            count(&decoder_counts::errors);
        }
        unlock();
    }

    /// Writes the result of a get, given a packed bit for each observable.
    QEC_HOST_DEVICE void reply_with(const uint8_t* flips, ring::call& request) const {
        const auto count = static_cast<uint32_t>(header_of<get_header>(request).num_bits);
        request.num_result_bytes = util::packed_bytes(count);
        for (uint32_t byte = 0; byte < request.num_result_bytes; ++byte)
            request.result[byte] = count == num_observables ? flips[byte] : 0;
        QEC_KEEP_LOOP
        for (uint32_t bit = 0; count != num_observables && bit < count; ++bit)
            if (util::get_bit(flips, listed_observables[bit]))
                util::flip_bit(request.result, bit);
    }

    /// Runs a reset, unless the request's frame was truncated.
    QEC_HOST_DEVICE void reset(ring::call& request) const {
        if (!lock(request, &decoder_counts::resets))
            return;
        if (request.status == status::ok)
            clear(request);
        else
            count(&decoder_counts::errors);
        unlock();
    }

    /// Runs any of the three calls. Like enqueue(), it returns true if the caller must now decode a
    /// volume and call finish_volume().
    QEC_HOST_DEVICE bool serve(ring::call& request, gpu::team block) const {
        if (request.function_id == enqueue_id)
            return enqueue(request, block);
        if (request.function_id == commit_id) {
            if (block.rank == 0 && take_lock()) {
                await_pending_decode(state->pending_decode);
                unlock();
            }
            return false;
        }
        if (block.rank == 0)
            request.function_id == reset_id ? reset(request) : get(request);
        return false;
    }

    /// Returns the header of a request's payload, which the caller has checked to be long enough.
    template <class Header>
    QEC_HOST_DEVICE static const Header& header_of(const ring::call& request) {
        return *reinterpret_cast<const Header*>(request.args);
    }

    /// Takes the lock, counts the call, and waits for any volume that another kernel is decoding.
    /// If `stop` is raised while another call holds the lock, it fails the request and returns
    /// false.
    QEC_HOST_DEVICE bool lock(ring::call& request, served_count call_counter) const {
        if (!take_lock()) {
            request.status = status::internal_error;
            return false;
        }
        const uint32_t* const pending_decode = state->pending_decode;
        count_call(request, call_counter);
        await_pending_decode(pending_decode);
        return true;
    }

    /// Counts a call, and gives it its number.
    QEC_HOST_DEVICE void count_call(ring::call& request, served_count call_counter) const {
        const uint32_t number = state->num_calls + 1;
        count(call_counter);
        state->num_calls = number;
        request.order = number << order_bits::count | order_bits::numbered;
    }

    /// Spins until it has the lock, and returns false if `stop` is raised first.
    QEC_HOST_DEVICE bool take_lock() const {
        constexpr uint32_t tries_per_stop_check = 1024;
        for (uint32_t tries = 1; !gpu::detail::try_lock(state->lock); ++tries)
            if (tries % tries_per_stop_check == 0 && stop.raised())
                return false;
        return true;
    }

    /// Waits for the state's `pending_decode`, unless it is null, and applies the outcome.
    QEC_HOST_DEVICE void await_pending_decode(const uint32_t* pending_decode) const {
        if (pending_decode == nullptr)
            return;
        state->pending_decode = nullptr;
        while (gpu::detail::load_relaxed<gpu::detail::scope::device>(*pending_decode) % 2 != 0) {
        }
        apply_outcome();
    }

    QEC_HOST_DEVICE void unlock() const {
        gpu::detail::release<gpu::detail::scope::device>(state->lock, 0);
    }

    /// Adds to one of the counts, and publishes it. The caller holds the lock.
    QEC_HOST_DEVICE void count(served_count counter, uint32_t amount = 1) const {
        gpu::detail::store_relaxed(published_counts->*counter, state->counts.*counter += amount);
    }

    /// Enters the state `failed` or `dropped`, and counts an error and its cause.
    QEC_HOST_DEVICE void fail(phase failure, served_count cause) const {
        state->current_phase = failure;
        count(cause);
        count(&decoder_counts::errors);
    }

    /// Discards the corrections and the partial volume, as a reset does.
    QEC_HOST_DEVICE void clear(ring::call& request) const {
        request.order |= order_bits::cleared;
        for (uint32_t byte = 0; byte < util::packed_bytes(num_observables); ++byte)
            corrections[byte] = 0;
        state->current_phase = phase::collecting;
        state->num_bits = 0;
        state->may_restart = true;
        state->has_gap = false;
    }

    /// Applies a measurement whose result is 1. Several threads may do so at once.
    QEC_HOST_DEVICE void flip_detectors_of(uint32_t measurement) const {
        if (detectors_by_measurement.starts == nullptr)
            return util::atomic_flip_bit(detectors, measurement);
        for (uint32_t at = detectors_by_measurement.begin(measurement);
             at < detectors_by_measurement.end(measurement); ++at)
            util::atomic_flip_bit(detectors, detectors_by_measurement.entries[at]);
    }

    /// Returns whether the payload is a valid enqueue. A truncated frame arrives with a status
    /// other than `ok`.
    QEC_HOST_DEVICE bool is_well_formed_enqueue(const ring::call& request) const {
        if (request.status != status::ok || request.num_arg_bytes < sizeof(enqueue_header))
            return false;
        const auto& header = header_of<enqueue_header>(request);
        return header.mapping >= 0 && header.mapping < num_mapping_ids &&
               (mappings >> header.mapping & 1) != 0 && header.num_bits > 0 &&
               header.num_bits <= max_enqueued_bits &&
               util::packed_bytes(header.num_bits) <=
                   request.num_arg_bytes - sizeof(enqueue_header);
    }

    /// Records an enqueue's counter, and returns whether it was the expected one. Counters rise by
    /// one, and may start again from 0 after a reset.
    QEC_HOST_DEVICE bool is_in_sequence(uint64_t counter) const {
        const bool follows = counter == state->next_counter || (counter == 0 && state->may_restart);
        state->may_restart = false;
        state->next_counter = counter + 1;
        return follows;
    }

    /// Takes the lock and checks an enqueue. If its bits are to be added, this returns true with
    /// the lock held. Otherwise it updates the status and the state, and returns false without the
    /// lock.
    QEC_HOST_DEVICE bool admit_enqueue(ring::call& request) const {
        if (!lock(request, &decoder_counts::enqueues))
            return false;
        if (!is_well_formed_enqueue(request)) {
            request.status = status::bad_request;
            fail(phase::failed, &served_counts::failed_malformed);
        } else {
            const auto& header = header_of<enqueue_header>(request);
            const bool follows = !checks_counter || is_in_sequence(header.counter);
            if (state->current_phase == phase::failed || state->current_phase == phase::dropped) {
                // The bits are discarded, and the enqueue still succeeds.
            } else if (!follows) {
                request.status = status::syndromes_dropped;
                fail(phase::dropped, &served_counts::failed_counter);
            } else if (header.num_bits > bits_per_volume - state->num_bits) {
                fail(phase::failed, &served_counts::failed_overrun);
            } else {
                return true;
            }
        }
        unlock();
        return false;
    }

    /// Returns the status that a get would have in the current state. It changes nothing.
    QEC_HOST_DEVICE int32_t status_of_get(const ring::call& request) const {
        if (request.status != status::ok || request.num_arg_bytes < get_bytes ||
            header_of<get_header>(request).num_bits <= 0)
            return status::bad_request;
        if (state->current_phase == phase::failed)
            return status::internal_error;
        if (state->current_phase == phase::dropped)
            return status::syndromes_dropped;
        const int64_t count = header_of<get_header>(request).num_bits;
        const uint32_t gap_bytes = request.function_id == gap_id ? sizeof(float) : 0;
        if ((count != num_observables && count != num_listed_observables) ||
            (gap_bytes > 0 && gap == nullptr))
            return status::bad_request;
        if (state->current_phase == phase::collecting)
            return status::not_ready;
        return util::packed_bytes(count) + gap_bytes > request.result_capacity
                   ? status::internal_error
                   : status::ok;
    }

    /// Returns the status of a get of logical measurements, of which the decoder has `count`. It is
    /// `ok` if only their release and the slot's size remain to be checked.
    QEC_HOST_DEVICE int32_t status_of_logical_get(const ring::call& request, int64_t count) const {
        if (request.status != status::ok || request.num_arg_bytes < logical_bytes)
            return status::bad_request;
        const auto& header = header_of<logical_header>(request);
        if (header.first < 0 || header.num_bits <= 0)
            return status::bad_request;
        if (state->current_phase == phase::failed)
            return status::internal_error;
        if (state->current_phase == phase::dropped)
            return status::syndromes_dropped;
        return header.num_bits > count - header.first ? status::bad_request : status::ok;
    }
};

} // namespace gr::qec::service
