#pragma once

// A cheap lower bound on the weight of a shot's solutions, which is the heuristic of Tesseract's
// search (arXiv:2503.10988). A parity rule is a set of detectors of which every error flips an even
// number.
//
// An error shares its weight equally among the detection events that it flips. Each event is
// flipped by some error of a solution, so it costs at least its cheapest share. If the errors with
// those shares flip each event once and flip nothing else, they are a lightest solution.

#include "decode/common/scratch_carver.h"
#include "decode/compose/synthesis_tables.h"

namespace gr::qec::decode::ensemble {

/// One warp's scratch memory.
struct bound_arrays {
    /// The bound falls ever further below the true weight as events are added, so a shot with more
    /// than these gets the bound 0.
    static constexpr uint32_t max_events = 64;

    QEC_HOST_DEVICE bound_arrays(const model_view& model, scratch_carver& memory)
        : is_fired(memory.take<uint8_t>(model.syndrome_map.num_checks)),
          cheapest(memory.take<uint32_t>(model.syndrome_map.num_checks)),
          events(memory.take<uint32_t>(max_events)), solution(memory.take<uint32_t>(max_events)) {}

    /// Whether each detector has fired.
    uint8_t* is_fired;
    /// For each fired detector, the error that has its cheapest share.
    uint32_t* cheapest;
    /// The fired detectors.
    uint32_t* events;
    /// The errors of a solution that meets the bound.
    uint32_t* solution;
};

/// The lower bound of one shot, and whether a solution of that weight was found with it.
struct weight_bound {
    /// No solution is lighter than this, in units of `weight_unit`.
    int64_t weight = 0;
    /// Whether bound_arrays::solution holds a solution of that weight, which has `length` errors.
    bool is_met = false;
    uint32_t length = 0;
};

/// Bounds a shot that breaks no parity rule, with all lanes of a warp. It ends with a barrier.
template <class Lanes>
QEC_HOST_DEVICE weight_bound bound_weight(const model_view& model, const bound_arrays& arrays,
                                          const uint8_t* shot) {
    // Shares are rounded down to this many weight units, so that they fit 32 bits.
    constexpr int64_t share_unit = 16;
    const util::csr_view detectors = model.detectors;
    const uint32_t num_detectors = model.syndrome_map.num_checks;
    uint32_t num_events = 0;
    for (uint32_t first = 0; first < num_detectors && num_events <= bound_arrays::max_events;
         first += Lanes::size) {
        const uint32_t detector = first + Lanes::rank();
        const bool is_fired =
            detector < num_detectors && model.syndrome_map.syndrome(shot, detector);
        if (detector < num_detectors)
            arrays.is_fired[detector] = is_fired ? 1 : 0;
        num_events = append_from_lanes<Lanes>(arrays.events, num_events, bound_arrays::max_events,
                                              is_fired, detector);
    }
    Lanes::sync();
    if (num_events > bound_arrays::max_events)
        return {};

    weight_bound bound;
    for (uint32_t event = 0; event < num_events; ++event) {
        const uint32_t detector = arrays.events[event];
        uint32_t min_share = UINT32_MAX;
        uint32_t cheapest = UINT32_MAX;
        for (uint32_t at = model.errors.begin(detector) + Lanes::rank();
             at < model.errors.end(detector); at += Lanes::size) {
            const uint32_t error = model.errors.entries[at];
            uint32_t num_fired = 0;
            for (uint32_t edge = detectors.begin(error); edge < detectors.end(error); ++edge)
                num_fired += arrays.is_fired[detectors.entries[edge]];
            const uint32_t share = static_cast<uint32_t>(model.sums_of(error).weight / share_unit) /
                                   (num_fired > 0 ? num_fired : 1);
            cheapest = share < min_share ? error : cheapest;
            min_share = gpu::smaller(share, min_share);
        }
        const uint32_t share = Lanes::reduce_min(min_share);
        cheapest = Lanes::reduce_min(min_share == share ? cheapest : UINT32_MAX);
        if (Lanes::rank() == 0)
            arrays.cheapest[detector] = cheapest;
        bound.weight += share * share_unit;
    }
    Lanes::sync();

    bool is_met = true;
    error_sums sums{};
    for (uint32_t first = 0; first < num_events; first += Lanes::size) {
        bool is_listed = false;
        uint32_t error = 0;
        if (const uint32_t event = first + Lanes::rank(); event < num_events) {
            error = arrays.cheapest[arrays.events[event]];
            for (uint32_t edge = detectors.begin(error); edge < detectors.end(error); ++edge) {
                const uint32_t detector = detectors.entries[edge];
                is_met =
                    is_met && arrays.is_fired[detector] != 0 && arrays.cheapest[detector] == error;
            }
            // Only an error's first detector lists it.
            is_listed = detectors.entries[detectors.begin(error)] == arrays.events[event];
            sums = is_listed ? sums + model.sums_of(error) : sums;
        }
        bound.length = append_from_lanes<Lanes>(arrays.solution, bound.length,
                                                bound_arrays::max_events, is_listed, error);
    }
    bound.is_met = Lanes::ballot(!is_met) == 0;
    if (bound.is_met)
        bound.weight = total_of_lanes<Lanes>(sums).weight;
    Lanes::sync();
    return bound;
}

} // namespace gr::qec::decode::ensemble
