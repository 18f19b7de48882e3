#pragma once

#include "decode/api/results.h"
#include "service/wire.h"
#include "util/bits.h"
#include "util/csr_matrix.h"
#include <gnuradio/qec/decode/batch.h>

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/gpu/detail/atomics.h>
#include <gnuradio/qec/gpu/detail/warp.h>
#include <gnuradio/qec/service/decoder_counts.h>

// A decoder's states, and what each call does to them, for a host thread or a thread block.
// docs/server.md has the table.

namespace gr::qec::service {

enum class phase : uint32_t { collecting, result_ready, failed, dropped };

/// All zeros as a run starts.
struct decoder_state {
    /// Held for the whole of a call, since any ring may bring one.
    uint32_t lock;
    phase current_phase;
    /// Of the volume that is being collected.
    uint32_t num_bits;
    /// No enqueue has come since a reset, or a get with one.
    bool may_restart;
    uint64_t next_counter;
    /// Set while another kernel has a volume, whose outcome the next call takes in. See cores.h.
    const uint32_t* pending_decode;
    decoder_counts counts;
};

using decode::unfinished;

struct decoder_view {
    decoder_state* state;
    uint8_t* detectors;
    /// The decoder's outputs for one volume: the status, then the observables.
    uint8_t* outcome;
    uint8_t* corrections;
    /// In host memory.
    decoder_counts* published_counts;
    gpu::stop_view stop;

    /// For each measurement, the detectors that it detectors_by_measurement. Null if it is that
    /// detector itself.
    util::csr_view detectors_by_measurement;
    /// The detectors when all measurements are 0.
    const uint8_t* offsets;
    uint32_t bits_per_volume;
    uint32_t detector_bytes;
    uint32_t num_observables;

    /// A bit for each shot_status that makes the decoder fail.
    uint8_t failing_statuses;
    bool checks_counter;

    /// Its outputs are `outcome`, or the like elsewhere.
    QEC_HOST_DEVICE decode::batch shot_at(const uint8_t* shot, uint8_t* outputs) const {
        return {.num_shots = 1,
                .detectors = shot,
                .observables = outputs + 1,
                .status = outputs,
                .stop = stop};
    }
    QEC_HOST_DEVICE decode::batch shot() const { return shot_at(detectors, outcome); }
    QEC_HOST_DEVICE size_t outcome_bytes() const { return 1 + util::item_bytes(num_observables); }

    /// All but the end of an enqueue that completes a volume, for which it returns true. The caller
    /// then decodes shot() and calls conclude().
    QEC_HOST_DEVICE bool enqueue(ring::call& request, gpu::team block) const {
        if (!block.sync(block.rank == 0 && admit_enqueue(request)))
            return false;
        const uint32_t first = state->num_bits;
        const auto count = static_cast<uint32_t>(header_of<enqueue_head>(request).num_bits);
        if (first == 0) {
            for (uint32_t byte = block.rank; byte < detector_bytes; byte += block.size)
                detectors[byte] = offsets[byte];
            block.sync();
        }
        for (uint32_t bit = block.rank; bit < count; bit += block.size)
            if (util::get_bit(request.args + sizeof(enqueue_head), bit))
                flip_detectors_of(first + bit);
        const bool is_complete = first + count == bits_per_volume;
        if (is_complete && block.rank == 0)
            outcome[0] = unfinished;
        block.sync();
        if (!is_complete && block.rank == 0) {
            state->num_bits = first + count;
            state->current_phase = phase::collecting;
            unlock();
        }
        return is_complete;
    }

    /// For one thread, once all have finished decoding, or another kernel has taken the volume.
    QEC_HOST_DEVICE void finish_volume(const uint32_t* pending_decode = nullptr) const {
        count(&decoder_counts::decodes);
        state->num_bits = 0;
        state->pending_decode = pending_decode;
        if (pending_decode == nullptr)
            apply_outcome();
        unlock();
    }

    /// The loads pass by a GPU's first cache, since emptying that would delay the answer.
    QEC_HOST_DEVICE void apply_outcome() const {
        const volatile uint8_t* uncached = outcome;
        const uint32_t num_bytes = util::packed_bytes(num_observables);
        constexpr uint32_t num_prefetched = 4;
        uint8_t first[num_prefetched + 1] = {};
        QEC_UNROLL
        for (uint32_t byte = 0; byte <= num_prefetched; ++byte)
            if (byte <= num_bytes)
                first[byte] = uncached[byte];
        if (first[0] == unfinished || (failing_statuses >> first[0] & 1) != 0)
            return fail(phase::failed);
        QEC_UNROLL
        for (uint32_t byte = 0; byte < num_prefetched; ++byte)
            if (byte < num_bytes)
                corrections[byte] ^= first[1 + byte];
        for (uint32_t byte = num_prefetched; byte < num_bytes; ++byte)
            corrections[byte] ^= uncached[1 + byte];
        state->current_phase = phase::result_ready;
    }

    QEC_HOST_DEVICE void get(ring::call& request) const {
        if (!lock(request, &decoder_counts::gets))
            return;
        request.status = status_of_get(request);
        if (request.status == status::ok) {
            request.num_result_bytes = util::packed_bytes(num_observables);
            for (uint32_t byte = 0; byte < request.num_result_bytes; ++byte)
                request.result[byte] = corrections[byte];
            if (header_of<get_header>(request).resets != 0)
                clear();
        } else if (request.status != status::not_ready) {
            count(&decoder_counts::errors);
        }
        unlock();
    }

    QEC_HOST_DEVICE void reset(ring::call& request) const {
        if (!lock(request, &decoder_counts::resets))
            return;
        if (request.status == status::ok)
            clear();
        else
            count(&decoder_counts::errors);
        unlock();
    }

    /// Any of the three. Returns what enqueue() does.
    QEC_HOST_DEVICE bool serve(ring::call& request, gpu::team block) const {
        if (request.function_id == enqueue_id)
            return enqueue(request, block);
        if (block.rank == 0)
            request.function_id == get_id ? get(request) : reset(request);
        return false;
    }

    template <class Header>
    QEC_HOST_DEVICE static const Header& header_of(const ring::call& request) {
        return *reinterpret_cast<const Header*>(request.args);
    }

    /// Also counts the call, and waits for the volumes before it. A holder that never returns fails
    /// the call at the stop.
    QEC_HOST_DEVICE bool lock(ring::call& request, uint64_t decoder_counts::*call_counter) const {
        constexpr uint32_t tries_per_stop_check = 1024;
        for (uint32_t tries = 1; !gpu::detail::try_lock(state->lock); ++tries) {
            if (tries % tries_per_stop_check == 0 && stop.raised()) {
                request.status = status::internal_error;
                return false;
            }
        }
        const uint32_t* const pending_decode = state->pending_decode;
        count(call_counter);
        if (pending_decode != nullptr) {
            state->pending_decode = nullptr;
            while (gpu::detail::load_relaxed<gpu::detail::scope::device>(*pending_decode) % 2 !=
                   0) {
            }
            apply_outcome();
        }
        return true;
    }

    QEC_HOST_DEVICE void unlock() const {
        gpu::detail::release<gpu::detail::scope::device>(state->lock, 0);
    }

    QEC_HOST_DEVICE void count(uint64_t decoder_counts::*counter) const {
        gpu::detail::store_relaxed(published_counts->*counter, ++(state->counts.*counter));
    }

    QEC_HOST_DEVICE void fail(phase failure) const {
        state->current_phase = failure;
        count(&decoder_counts::errors);
    }

    QEC_HOST_DEVICE void clear() const {
        for (uint32_t byte = 0; byte < util::packed_bytes(num_observables); ++byte)
            corrections[byte] = 0;
        state->current_phase = phase::collecting;
        state->num_bits = 0;
        state->may_restart = true;
    }

    QEC_HOST_DEVICE void flip_detectors_of(uint32_t measurement) const {
        if (detectors_by_measurement.starts == nullptr)
            return util::atomic_flip_bit(detectors, measurement);
        for (uint32_t at = detectors_by_measurement.begin(measurement);
             at < detectors_by_measurement.end(measurement); ++at)
            util::atomic_flip_bit(detectors, detectors_by_measurement.entries[at]);
    }

    /// A cut frame comes with a status.
    QEC_HOST_DEVICE static bool is_well_formed_enqueue(const ring::call& request) {
        if (request.status != status::ok || request.num_arg_bytes < sizeof(enqueue_head))
            return false;
        const auto& header = header_of<enqueue_head>(request);
        return header.mapping == 0 && header.num_bits > 0 && header.num_bits <= max_enqueued_bits &&
               util::packed_bytes(header.num_bits) <= request.num_arg_bytes - sizeof(enqueue_head);
    }

    /// Notes the counter. They rise by one, or start again from 0 after a reset.
    QEC_HOST_DEVICE bool is_in_sequence(uint64_t counter) const {
        const bool follows = counter == state->next_counter || (counter == 0 && state->may_restart);
        state->may_restart = false;
        state->next_counter = counter + 1;
        return follows;
    }

    /// Says whether the bits are to be added, and then keeps the lock.
    QEC_HOST_DEVICE bool admit_enqueue(ring::call& request) const {
        if (!lock(request, &decoder_counts::enqueues))
            return false;
        if (!is_well_formed_enqueue(request)) {
            request.status = status::bad_request;
            fail(phase::failed);
        } else {
            const auto& header = header_of<enqueue_head>(request);
            const bool follows = !checks_counter || is_in_sequence(header.counter);
            if (state->current_phase == phase::failed || state->current_phase == phase::dropped) {
                // The bits are dropped.
            } else if (!follows) {
                request.status = status::syndromes_dropped;
                fail(phase::dropped);
            } else if (header.num_bits > bits_per_volume - state->num_bits) {
                fail(phase::failed);
            } else {
                return true;
            }
        }
        unlock();
        return false;
    }

    QEC_HOST_DEVICE int32_t status_of_get(const ring::call& request) const {
        if (request.status != status::ok || request.num_arg_bytes < get_bytes ||
            header_of<get_header>(request).num_bits <= 0)
            return status::bad_request;
        if (state->current_phase == phase::failed)
            return status::internal_error;
        if (state->current_phase == phase::dropped)
            return status::syndromes_dropped;
        if (header_of<get_header>(request).num_bits != num_observables)
            return status::bad_request;
        if (state->current_phase == phase::collecting)
            return status::not_ready;
        return util::packed_bytes(num_observables) > request.result_capacity
                   ? status::internal_error
                   : status::ok;
    }
};

} // namespace gr::qec::service
