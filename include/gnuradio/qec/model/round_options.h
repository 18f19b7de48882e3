/*!
 * \file
 * \brief The options with which blocks cut a model's shots into a stream of rounds.
 */

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gr::qec {

/*!
 * \brief Says how a model's shots make a stream of rounds.
 *
 * A stream item holds one round's detectors for each patch in turn. Each patch's bits start at a
 * byte boundary, and take as many bytes as the widest round needs. Shots follow one another.
 */
struct round_options {
    /// The number of independent copies of the model that run side by side.
    size_t num_patches = 1;
    /// The number of times that the circuit's main REPEAT block runs, or 0 to run it as it is
    /// written. The main block is the top-level one with the most detectors.
    uint64_t repeats = 0;
    /// If true, the main REPEAT block repeats for ever. `repeats` must then be 0.
    bool endless = false;
    /// The number of detectors in each round, or one number for all rounds. If it is empty,
    /// model::round_sizes() is used. It cannot be combined with `repeats` or `endless`.
    std::vector<size_t> round_sizes;
};

} // namespace gr::qec
