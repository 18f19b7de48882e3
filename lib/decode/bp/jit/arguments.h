#pragma once

// The arguments that the host gives the JIT kernel of Relay-BP, and the mailboxes through which a
// device decoder calls its persistent form. NVRTC compiles this file too, and has no standard
// headers.
//
// A tile is 32 lanes' shares of checks, which a warp updates together. Each warp has a few tiles.
//
// A slot is a word of shared memory that holds an edge's message. The blocks of a cluster send each
// other copies of slots, called ghosts, in halo packets. A position is a column's index in the
// order of the threads that hold the columns.

#include "decode/bp/schedule.h"

namespace gr::qec::decode::bp::jit {

using word = unsigned;

/// Stands for no detector, no shot and no error.
constexpr word nothing = ~0U;
/// Marks a detector whose bit must be flipped, as syndrome_map::inverted does.
constexpr word inverted = 1U << 31;
/// A thread's slots, and its columns' memory strengths, are read this many at a time.
constexpr word quad = 4;

/// The sizes that differ between the blocks of a cluster.
struct block_sizes {
    /// The bytes of ghosts that the block receives in each pass.
    word incoming_bytes;
    /// The halo packets that it sends in each pass.
    word num_packets;
    /// The rows of model_tables::unused_slots that it needs.
    word unused_pairs;
};

/// A problem and its layout, in the GPU's memory.
struct model_tables {
    // For each block, the next five tables have rows with a word for each thread. The first three
    // pack two 16-bit entries into a word. They hold the slot that the thread's check reads in each
    // step, the slots that no check reads, and the prior log-likelihood ratios of its columns. The
    // last two have a row for each tile: the check's detector, and its number of lanes.
    const word* check_slots;
    const word* unused_slots;
    const word* prior_llrs;
    const word* sources;
    const word* lanes_per_check;

    /// The sizes of each block.
    const block_sizes* sizes;
    /// For each halo packet of each block, the receiving block in the high 16 bits, and the slot of
    /// the packet's first ghost there in the low 16.
    const word* packet_destinations;
    /// For each ghost of each packet, the slot in the sending block that it copies.
    const unsigned short* packet_sources;

    /// Rows of half-precision memory strengths, by position. Row 0 is zeros, row 1 is the first
    /// leg, and then come each ensemble member's later legs.
    const unsigned short* gammas;
    /// For each position, the observables that its column flips, as whole words of bits.
    const word* flips;
    /// For each position, its column's weight in units of `weight_unit`.
    const long long* weights;
    /// For each position, its column's index among the model's errors, or `nothing`.
    const word* errors;
    word num_errors;

    schedule legs;
    /// The min-sum scaling factor for each iteration of a leg, in both halves of a word.
    const word* alphas;
    word num_alphas;
    // Each of the next four is a half-precision number, in both halves of its word.
    word last_alpha;
    word gamma0;
    word message_limit;
    word marginal_limit;

    /// The lengths of a shot's rows of detectors and of observables.
    word detector_bytes;
    word observable_bytes;
    /// The prediction when no error is chosen.
    const unsigned char* deterministic_observables;
    /// The parity rules, as a CSR matrix of detectors. No set of errors explains a shot in which a
    /// rule's detectors have odd parity.
    const word* rule_starts;
    const word* rule_sources;
    word num_rules;
    /// The stop flag is read once in `stop_mask + 1` passes, which is a power of two.
    word stop_mask;
};

/// The fields of a decode::batch. The persistent kernel has only one row of detectors, and each of
/// its "shots" is an ensemble member that decodes that row.
struct shot_tables {
    word num_shots;
    /// The ensemble member that the batch is for.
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

/// The work counter that hands shots out to clusters. It has the layout of the one in
/// decode/common/grid.h, and is all zeros between launches.
struct work_counter_words {
    word next_shot;
    word blocks_done;
    unsigned long long busy_nanoseconds;
};

/// The bits of a mailbox. A persistent cluster takes a shot only while `mailbox_open` is set, and
/// clears that before its time slice ends. A caller sets `mailbox_busy`. The cluster clears that
/// and flips `mailbox_phase` once it has answered.
enum mailbox_bit : word { mailbox_busy = 1, mailbox_open = 2, mailbox_phase = 4 };

/// The words that a device decoder shares with the clusters of a persistent kernel.
struct cluster_mailboxes {
    static constexpr word max_clusters = 4;

    /// Each cluster's mailbox, which is a set of mailbox_bit.
    alignas(128) word words[max_clusters];
    /// The fewest iterations in which an ensemble member has solved the shot, or `nothing`. Members
    /// that have taken more give up.
    alignas(128) word fewest_iterations;
};

/// The first fields of a gpu::detail::control_block, through which the host runs a persistent
/// kernel in time slices.
struct slice_control {
    word state;
    word stop_request;
    unsigned long long num_slices;
};

/// The kernel's one parameter.
struct arguments {
    model_tables model;
    shot_tables shots;
    work_counter_words* counter;
    /// A batch kernel reports here how long a shot kept a cluster busy, on average.
    unsigned long long* nanoseconds_per_shot;

    // Only the persistent kernel uses the remaining fields.
    cluster_mailboxes* mailboxes;
    slice_control* control;
    /// The length of a time slice, which is a power of two.
    unsigned long long slice_nanoseconds;
};

} // namespace gr::qec::decode::bp::jit
