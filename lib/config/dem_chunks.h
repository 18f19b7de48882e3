// CUDA-Q's `dem_chunks` gives an error model as a sequence of chunks, one for each round. Each
// distinct chunk is a phase, and one phase may repeat. The detectors that two neighbouring chunks
// share are a seam, and are the later round's. This file reads such a model, and expands it.

#pragma once

#include "config/server_config.h"

namespace gr::qec::config {

/// One phase: the errors of one round, and what they flip. `incoming`, `outgoing` and `observables`
/// have a column for each of those errors.
struct chunk {
    position where;
    std::vector<double> priors;
    /// The detector rows that it shares with the chunk before it, and with the chunk after it.
    index_rows incoming;
    index_rows outgoing;
    index_rows observables;
    /// The number of measurements in its round.
    uint32_t width = 0;
    /// The phase's key D_sparse, if that is used. It lists the measurements whose parity is each
    /// incoming detector.
    std::optional<index_rows> measurements;
    /// The phase's key m2o_sparse, which lists for each observable the round's measurements that it
    /// reads.
    index_rows readouts;

    /// Returns the measurements whose parity is each incoming detector. The indices count those of
    /// the previous round, of which there are `previous_width`, and then this round's.
    index_rows detector_rows(uint32_t previous_width) const;
};

/// A whole section `dem_chunks`, which has been checked.
struct chunk_model {
    position where;
    /// The phases in their order, and the index of the one that repeats, if any does.
    std::vector<chunk> chain;
    std::optional<size_t> repeated;
    /// The total number of chunks. It is missing only if a phase repeats.
    std::optional<uint64_t> num_rounds;
    size_t num_observables = 0;

    /// Returns `num_rounds`, and refuses the section if that is missing.
    uint64_t fixed_length() const;
    /// Returns the chunk of that round, in a shot of `length` rounds.
    const chunk& at(uint64_t round, uint64_t length) const;
    /// Returns whether some phase has m2o_sparse.
    bool has_readouts() const;
};

/// Reads a list of `count` probabilities. Messages call that number `count_name`.
std::vector<double> read_probabilities(const yaml_field& list, size_t count,
                                       std::string_view count_name);

/// Reads a section `dem_chunks`. Throws std::invalid_argument if it is malformed.
chunk_model read_chunks(const yaml_field& section, std::vector<std::string>& warnings);

/// Expands a shot of `length` rounds into whole matrices. `into.flat` gets those of the errors, and
/// `into.measurements` the measurements whose parity is each detector. Throws std::invalid_argument
/// if that would have over `max_entries` rows and indices.
void expand_chunks(const chunk_model& chunks, uint64_t length, size_t max_entries,
                   decoder_config& into);

} // namespace gr::qec::config
