#pragma once

#include "model/circuit/detector_matrix.h"
#include "model/dem/error_model.h"
#include "model/rounds/round_bit.h"
#include "model/rounds/round_order.h"

#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/model/round_options.h>

#include <functional>

// A model cut into rounds. Rounds that are alike are kept once, so a shot of any length takes the
// memory of a few.

namespace gr::qec {

inline constexpr uint64_t endless_rounds = UINT64_MAX;

struct fault {
    /// Each is sorted. There are several only for correlated matching.
    std::vector<std::vector<place>> parts;
    double probability;
};

/// What a round's detectors are made of.
struct round_inputs {
    /// The measurements that it waits for beyond those of the round before.
    uint32_t num_measurements = 0;
    /// For each detector, how far before the end of those its own are: 1 is the last.
    std::vector<std::vector<uint32_t>> lookbacks;
    /// The detectors that are 1 when those are all 0.
    std::vector<uint32_t> ones;

    bool operator==(const round_inputs&) const = default;
};

struct round_kind {
    /// The detectors that are decoded: all, or those of one basis.
    std::vector<uint32_t> kept;
    /// What flips in every shot. The last round has the observables.
    std::vector<place> certain;
    /// Those whose first detector is in this round. The last has those with none too.
    std::vector<fault> faults;
    round_inputs inputs;
};

struct round_model {
    std::vector<round_kind> kinds;
    /// The kinds of a shot's rounds: the head, the period at least once, and the tail. Without a
    /// period, all are in the head.
    std::vector<uint32_t> head, period, tail;
    /// Of a shot, or `endless_rounds`.
    uint64_t num_rounds = 0;
    uint32_t row_bytes = 0;
    uint32_t num_observables = 0;
    /// The most rounds from a fault's first detector to its last.
    uint32_t reach = 0;

    /// In a shot of `length` rounds.
    uint32_t kind_of(uint64_t round, uint64_t length) const {
        return round_order{head.data(), period.data(), tail.data(),
                           head.size(), period.size(), tail.size()}
            .kind_of(round, length);
    }
};

/// What is to be cut of a model.
struct round_source {
    enum class view { whole_errors, parts, correlated_parts };

    error_model tables;
    view takes = view::whole_errors;
    /// Which of a shot's detectors the tables have. Empty if all.
    std::vector<uint32_t> kept_detectors;
    /// Without it, rounds have no `inputs`.
    std::optional<detector_matrix> measurements;
};

/// `source_of` is asked about the model itself, or about one of its circuit with a shorter loop.
/// `why_whole` says why only the first will do, or is empty. Throws std::invalid_argument.
round_model cut_into_rounds(const model& whole, const round_options& options,
                            const std::function<round_source(const model&)>& source_of,
                            std::string why_whole = "");

} // namespace gr::qec
