#pragma once

// The tables with which an ensemble weighs and combines its members' solutions: each error's
// weight, detectors and logical class.

#include "decode/api/member.h"
#include "decode/common/tanner_graph.h"
#include "gpu/warp_lanes.h"

namespace gr::qec::decode::ensemble {

/// Three sums over a set of errors, which also describe the change from one set to another.
struct error_sums {
    /// The sum of their weights, in units of `weight_unit`.
    int64_t weight;
    /// The XOR of a random word for each observable that they flip. So two solutions are in the
    /// same logical class if they agree in this, however many observables there are.
    uint64_t logical_class;
    /// The XOR of a random word for each error, which tells sets of the same weight apart.
    uint64_t fingerprint;

    QEC_HOST_DEVICE error_sums operator+(const error_sums& other) const {
        return {weight + other.weight, logical_class ^ other.logical_class,
                fingerprint ^ other.fingerprint};
    }
    /// Orders sets by weight. Ties do not depend on the order in which their errors are listed.
    QEC_HOST_DEVICE bool operator<(const error_sums& other) const {
        return weight != other.weight ? weight < other.weight : fingerprint < other.fingerprint;
    }
};

/// Returns the total of all lanes' sums.
template <class Lanes>
QEC_HOST_DEVICE error_sums total_of_lanes(error_sums sums) {
    for (uint32_t distance = 1; distance < Lanes::size; distance *= 2) {
        const uint32_t other = Lanes::rank() ^ distance;
        sums = sums + error_sums{Lanes::shuffle(sums.weight, other),
                                 Lanes::shuffle(sums.logical_class, other),
                                 Lanes::shuffle(sums.fingerprint, other)};
    }
    return sums;
}

/// Calls `body` with this lane's share of the indices below `count`. It has no barrier.
template <class Lanes, class Body>
QEC_HOST_DEVICE void for_lane_share(uint32_t count, Body body) {
    for (uint32_t index = Lanes::rank(); index < count; index += Lanes::size)
        body(index);
}

/// Appends the value of each lane that passes `is_kept`, and returns the list's new length. Values
/// beyond `capacity` are counted but not stored. It has no barrier.
template <class Lanes>
QEC_HOST_DEVICE uint32_t append_from_lanes(uint32_t* list, uint32_t length, uint32_t capacity,
                                           bool is_kept, uint32_t value) {
    const uint32_t kept = Lanes::ballot(is_kept);
    const uint32_t at = length + gpu::count_ones(kept & ((1U << Lanes::rank()) - 1));
    if (is_kept && at < capacity)
        list[at] = value;
    return length + gpu::count_ones(kept);
}

/// The tables, in the device's memory. Errors have their indices in error_model::errors.
struct model_view {
    decode::syndrome_map syndrome_map;
    uint32_t num_errors;
    /// The sums of each error alone.
    const error_sums* sums;
    /// The detectors and the observables of each error.
    util::csr_view detectors;
    util::csr_view observables;
    /// The errors of each detector.
    util::csr_view errors;
    /// In a view for one shot, its llrs_of_shot().
    const double* shot_llrs = nullptr;

    template <bool MayVary>
    QEC_HOST_DEVICE model_view for_shot(const batch& shots, size_t shot) const {
        model_view view = *this;
        view.shot_llrs = llrs_of_shot<MayVary>(shots, shot);
        return view;
    }

    /// The sums of one error, with the weight that it has in the shot.
    QEC_HOST_DEVICE error_sums sums_of(uint32_t error) const {
        error_sums own = sums[error];
        if (shot_llrs != nullptr)
            own.weight = llr_in_units(shot_llrs[error], impossible_llr, weight_unit);
        return own;
    }

    /// Returns to all lanes of a warp whether one of the errors has the probability 0 in the shot.
    template <class Lanes>
    QEC_HOST_DEVICE bool is_impossible(const uint32_t* solution, uint32_t length) const {
        if (shot_llrs == nullptr)
            return false;
        bool has_any = false;
        for_lane_share<Lanes>(length,
                              [&](uint32_t at) { has_any |= shot_llrs[solution[at]] == HUGE_VAL; });
        return Lanes::ballot(has_any) != 0;
    }

    /// The most errors in a solution that the ensemble keeps.
    QEC_HOST_DEVICE uint32_t max_length() const { return syndrome_map.num_checks + 1; }

    /// Writes a shot's outputs, with all lanes of a warp. A shot that is not solved has no errors.
    /// One whose best solution has an error of probability 0 is unexplained.
    template <class Lanes>
    QEC_HOST_DEVICE void write_outputs(const batch& shots, size_t shot, shot_status status,
                                       const uint32_t* solution = nullptr, uint32_t length = 0,
                                       int64_t weight = 0) const {
        if (is_impossible<Lanes>(solution, length))
            status = shot_status::unexplained;
        if (Lanes::rank() == 0)
            write_result(shots, shot, status, static_cast<double>(weight) * weight_unit);
        if (shots.observables == nullptr)
            return;
        uint8_t* const prediction = shots.observables + shot * syndrome_map.observable_bytes;
        for_lane_share<Lanes>(syndrome_map.observable_bytes, [&](uint32_t byte) {
            prediction[byte] = syndrome_map.deterministic_observables[byte];
        });
        Lanes::sync();
        for_lane_share<Lanes>(length, [&](uint32_t index) {
            const uint32_t error = solution[index];
            for (uint32_t at = observables.begin(error); at < observables.end(error); ++at)
                util::atomic_flip_bit(prediction, observables.entries[at]);
        });
    }
};

/// Uploads the tables of a model, which has that Tanner graph.
model_view upload_model(const error_model& model, const tanner_graph& graph, gpu::arena& into);

} // namespace gr::qec::decode::ensemble
