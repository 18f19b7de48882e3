#pragma once

#include "decode/bp/schedule.h"

// What the host gives the fitted kernel. NVRTC compiles this too, and has no standard headers.

namespace gr::qec::decode::bp::jit {

using word = unsigned;

/// Stands for no detector, no shot and no row.
constexpr word nothing = ~0U;
/// As syndrome_map::inverted.
constexpr word inverted = 1U << 31;
/// A thread's slots, and its columns' memory strengths, are read this many at a time.
constexpr word quad = 4;

struct part_sizes {
    word incoming_bytes;
    word num_parcels;
    /// Pairs of rows of its unused slots.
    word unused_pairs;
};

struct model_tables {
    // These have a row of words, one for each thread, for each index of each part.
    const word* visits;
    const word* unused_slots;
    const word* priors;
    const word* sources;
    const word* lanes_per_check;

    const part_sizes* sizes;
    /// For each parcel of each part: the far part, over the number of its first ghost there.
    const word* parcel_places;
    /// And the slot of each of its ghosts.
    const unsigned short* parcel_sources;

    // These are by place.
    /// Row 0 is zeros, row 1 the first leg, and then come each chain's later legs.
    const unsigned short* gammas;
    const word* flips;
    const long long* weights;
    /// The column's index among the model's errors, or `nothing`.
    const word* errors;
    word num_errors;

    schedule legs;
    const word* alphas;
    word num_alphas;
    // Each twice in a word, as the alphas are.
    word last_alpha;
    word gamma0;
    word message_limit;
    word marginal_limit;

    word detector_bytes;
    word observable_bytes;
    const unsigned char* certain_observables;
    /// The parity rules, as lists of sources.
    const word* rule_starts;
    const word* rule_sources;
    word num_rules;
    /// One less than the passes between two looks at the stop flag, which is a power of two.
    word stop_mask;
};

/// As decode::batch. For a resident kernel, all its shots are one, and each is a chain.
struct shot_tables {
    word num_shots;
    word chain;
    const unsigned char* detectors;
    unsigned char* observables;
    unsigned char* status;
    double* weight;
    word* iterations;
    const word* stop;
    float* marginals;
    bool skips_solved_marginals;
    const word* todo;
    const word* num_to_do;
};

/// As bp::ticket_counter.
struct ticket_words {
    word next_shot;
    word blocks_done;
    unsigned long long busy_nanoseconds;
};

/// A resident cluster takes a shot only while its door is open, and closes it before its shift
/// ends. A caller sets `door_busy`, and the cluster clears that and flips `door_turn` once it has
/// answered.
enum door_bit : word { door_busy = 1, door_open = 2, door_turn = 4 };

struct doorway {
    static constexpr word most_clusters = 4;

    alignas(128) word doors[most_clusters];
    /// The fewest iterations in which a chain has solved the shot.
    alignas(128) word fewest_iterations;
};

/// The start of a gpu::detail::control_block.
struct shift_words {
    word state;
    word stop_request;
    unsigned long long num_shifts;
};

struct arguments {
    model_tables model;
    shot_tables shots;
    ticket_words* tickets;
    unsigned long long* nanoseconds_per_shot;

    doorway* entrance;
    shift_words* control;
    unsigned long long shift_nanoseconds;
};

} // namespace gr::qec::decode::bp::jit
