// An error model that is cut into rounds, for window decoders and for sampling streams of rounds.
// Identical rounds are stored once, as one "kind" of round, so a shot of any length takes the
// memory of a few rounds.

#pragma once

#include "model/circuit/detector_matrix.h"
#include "model/dem/error_model.h"
#include "model/rounds/round_bit.h"
#include "model/rounds/round_order.h"

#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/model/round_options.h>

#include <functional>

namespace gr::qec {

/// The number of rounds of a shot that never ends.
inline constexpr uint64_t endless_rounds = UINT64_MAX;

/// One error of a round. Its detectors' rounds are counted from the round that holds it.
struct round_error {
    /// The sorted detectors and observables that each component of the error flips. There are
    /// several components only for correlated matching.
    std::vector<std::vector<round_bit>> components;
    double probability;
};

/// Says how a round's detectors are computed from raw measurements.
struct round_inputs {
    /// The number of measurements that the round waits for, beyond those of the round before.
    uint32_t num_measurements = 0;
    /// For each detector, the measurements whose parity it is. They are counted back from the end
    /// of the round's measurements, where 1 is the last, and may lie in earlier rounds.
    std::vector<std::vector<uint32_t>> lookbacks;
    /// The detectors that are 1 when all of their measurements are 0.
    std::vector<uint32_t> inverted_detectors;
    /// The round's share of the raw readouts. Each pair is an observable, and one of the round's
    /// own measurements that is XORed into it, counted back in the same way.
    std::vector<std::pair<uint32_t, uint32_t>> readouts;

    bool operator==(const round_inputs&) const = default;
};

/// The contents of a round. All rounds with the same contents share one of these.
struct round_kind {
    /// The bits of the round's detectors that are decoded: all of them, or those of one basis.
    std::vector<uint32_t> kept_detectors;
    /// The round's detectors that flip in every shot. The last round also lists the observables
    /// that do.
    std::vector<round_bit> deterministic_flips;
    /// The errors whose first detector is in this round, or for CUDA-Q's chunks, in this round or
    /// the next. The last round also has the errors that flip no detector.
    std::vector<round_error> errors;
    round_inputs inputs;
    /// The bits of the round's detectors that are heralds, in rising order. It is filled only for
    /// errors that keep their components together.
    std::vector<uint32_t> heralds;
};

/// A whole shot, as a sequence of kinds of rounds.
struct round_model {
    std::vector<round_kind> kinds;
    /// These hold indices into `kinds`. A shot's rounds are the head, the period at least
    /// `min_periods` times, and the tail. If there is no period, all rounds are in the head.
    std::vector<uint32_t> head, period, tail;
    /// The number of rounds in a shot, or `endless_rounds`.
    uint64_t num_rounds = 0;
    /// The size of a packed row that holds the detectors of the widest round.
    uint32_t row_bytes = 0;
    uint32_t num_observables = 0;
    /// The largest distance in rounds from an error's first detector to its last. It is 0 if every
    /// error stays within one round.
    uint32_t max_error_span = 0;
    uint32_t min_periods = 1;

    /// Returns the index in `kinds` of round number `round` in a shot of `length` rounds.
    uint32_t kind_of(uint64_t round, uint64_t length) const {
        return round_order{head.data(), period.data(), tail.data(),
                           head.size(), period.size(), tail.size()}
            .kind_of(round, length);
    }
};

/// The errors of a model that are to be cut into rounds, as a decoder or a sampler wants them.
struct round_source {
    /// The rounds may hold whole errors, or their graphlike components as independent errors, or
    /// decomposed errors that keep their components together for correlated matching.
    enum class error_view { whole_errors, components, correlated_components };

    error_model tables;
    error_view view = error_view::whole_errors;
    /// The sorted detectors of a shot that the model above has. It is empty if that has them all.
    std::vector<uint32_t> kept_detectors;
    /// The map from measurements to detectors. Without it, the rounds have no `inputs`.
    std::optional<detector_matrix> measurements;
};

/// Makes the checks of cut_into_rounds() that do not need the model's errors. Returns why its
/// rounds cannot have a period, or nothing if they may. `why_not_periodic` is the caller's own
/// reason.
std::string check_round_options(const model& full_model, const round_options& options,
                                std::string why_not_periodic);

/// Cuts a model into rounds, and finds their period if its circuit has a loop. If the model has
/// other errors than its circuit, those are then averaged over the rounds that repeat.
///
/// `source_of` is called, perhaps more than once, with the model itself or with the model of the
/// same circuit with a shorter loop. If only the model itself will do, `why_not_periodic` gives the
/// reason, for messages. Throws std::invalid_argument if the rounds cannot be found, or if the
/// options need a period and there is none.
round_model cut_into_rounds(const model& full_model, const round_options& options,
                            const std::function<round_source(const model&)>& source_of,
                            std::string why_not_periodic = "");

} // namespace gr::qec
