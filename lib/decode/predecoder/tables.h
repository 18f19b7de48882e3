#pragma once

// The tables of the predecoder, which is a quick first stage that solves only easy shots. A check
// is a detector, and a column is an error, whose cost is its weight as a small integer. The search,
// in search.h, flips bits: each move adds a column to the solution or removes one. Moves with a low
// score are poor, and wait until there is no other. A cluster is a set of chosen columns that
// shared checks connect.

#include "decode/common/scratch_carver.h"
#include "decode/common/tanner_graph.h"

namespace gr::qec::decode::predecoder {

/// A shot's state must fit in the shared memory of any GPU, and columns have 16-bit numbers.
inline constexpr size_t max_checks = 4096;
inline constexpr size_t max_columns = 1 << 16;

/// Costs are integers, in which the mean weight of the errors that happen is this many units.
inline constexpr int32_t mean_cost = 64;

/// All that the search needs to know about one column, in a single load.
struct alignas(16) column_record {
    /// The checks beyond this many are read from view::checks.
    static constexpr uint32_t num_stored_checks = 6;

    /// The column's number in the low 16 bits, then its cost in 8, and then its number of checks.
    uint32_t header;
    /// The column's first checks, with two in a word. Unused halves name a check that never fires.
    uint32_t check_pairs[num_stored_checks / 2];

    QEC_HOST_DEVICE uint32_t column() const { return header & 0xffff; }
    QEC_HOST_DEVICE int32_t cost() const { return static_cast<int32_t>(header >> 16 & 0xff); }
    QEC_HOST_DEVICE uint32_t degree() const { return header >> 24; }
};

/// A model as the predecoder sees it, in a device's memory.
struct view {
    tanner_view graph;
    uint32_t num_columns;
    /// Whether check k is simply bit k of a shot.
    bool reads_shots_directly;
    /// Each column's checks.
    util::csr_view checks;
    /// The record of each column, and after those the records of each check's columns. The latter
    /// leave out the columns that are too unlikely to be tried.
    const column_record* records;
    /// Where each check's records start. A last entry gives the end.
    const uint32_t* record_starts;
};

/// The state of one shot's search, as arrays in a team's scratch memory.
struct workspace {
    QEC_HOST_DEVICE workspace(const view& model, scratch_carver& memory)
        : num_checks(model.graph.syndrome_map.num_checks), check_words(num_checks / 32 + 1),
          column_words(util::ceil_div(model.num_columns, 32U)),
          observable_words(util::ceil_div(model.graph.syndrome_map.observable_bytes, 4U)),
          totals(memory.take<sums>(1)), syndrome(memory.take<uint32_t>(check_words)),
          residual(memory.take<uint32_t>(check_words)), chosen(memory.take<uint32_t>(column_words)),
          just_flipped(memory.take<uint32_t>(column_words)),
          prediction(memory.take<uint32_t>(observable_words)),
          by_check(memory.take<uint32_t>(num_checks + 1)), list(memory.take<uint16_t>(num_checks)) {
    }

    /// The values that the team's threads gather together.
    struct sums {
        /// The length of `list`, which counts on beyond its capacity.
        uint32_t num_listed;
        /// Whether some check has a move that is not poor.
        bool has_good_move;
        /// How often a chosen column touches a check that is 0 in `syndrome`.
        uint32_t num_quiet_touches;
        /// The sums of the low 16 bits of the chosen columns' weights, and of the bits above those.
        int32_t weight_low;
        int32_t weight_high;
    };

    uint32_t num_checks;
    /// The lengths of the rows of bits below. Those of the checks have at least one spare bit.
    uint32_t check_words;
    uint32_t column_words;
    uint32_t observable_words;

    sums* totals;
    /// The checks that fired in the shot, and those that the chosen columns leave violated.
    uint32_t* syndrome;
    uint32_t* residual;
    /// The columns of the solution so far, and those that the last iteration added or removed.
    uint32_t* chosen;
    uint32_t* just_flipped;
    /// The observables that the solution flips.
    uint32_t* prediction;
    /// For each check, its best move during an iteration, and its cluster after the last
    /// iteration.
    uint32_t* by_check;
    /// The violated checks during an iteration, and the chosen columns after the last iteration.
    uint16_t* list;
};

/// Returns the size of a workspace.
inline size_t workspace_bytes(const view& model) {
    scratch_carver measuring;
    static_cast<void>(workspace(model, measuring));
    return measuring.used * sizeof(scratch_unit);
}

/// Returns why the predecoder cannot take that graph, or an empty string if it can.
std::string refusal(const tanner_graph& graph);

/// Returns whether the predecoder takes the graph, and the noise is so low that it saves time.
bool pays_off(const tanner_graph& graph);

/// Builds the tables in the arena. The graph must have no refusal.
view upload(const tanner_graph& graph, gpu::arena& into);

} // namespace gr::qec::decode::predecoder
