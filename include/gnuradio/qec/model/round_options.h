#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gr::qec {

/*!
 * \brief How a model's shots make a stream of rounds.
 *
 * An item has one round's detectors for each patch in turn. Each starts at a byte, and has the room
 * of the widest round. Shots follow one another.
 */
struct round_options {
    /// Independent copies of the model, side by side.
    size_t num_patches = 1;
    /// How often the circuit's main REPEAT block runs, if not as it is written.
    uint64_t repeats = 0;
    /// That block repeats for ever.
    bool endless = false;
    /// The detectors in each round, or one size for all, in place of model::round_sizes().
    std::vector<size_t> round_sizes;
};

} // namespace gr::qec
