// Splits a circuit's noise into independent errors and disjoint channels, so that it can be sampled
// exactly without simulating the circuit.
//
// A disjoint channel has several outcomes, of which at most one happens. Stim's PAULI_CHANNEL_1,
// PAULI_CHANNEL_2, HERALDED_ERASE and HERALDED_PAULI_CHANNEL_1 are such channels, and so is a chain
// of ELSE_CORRELATED_ERROR. An error model only approximates them.

#pragma once

#include "util/csr_matrix.h"

#include <gnuradio/qec/model/model.h>

namespace gr::qec {

/// The outcomes of some disjoint channels, one channel after another. An outcome that flips nothing
/// is left out.
struct disjoint_channels {
    /// The targets that each outcome flips. Detector d is target d, and observable k is target
    /// `num_detectors + k`.
    util::csr_matrix effects;
    /// Each outcome's probability.
    std::vector<double> probabilities;
    /// For each channel, the index after its last outcome.
    std::vector<uint32_t> ends;
};

/// All the noise of a circuit.
struct circuit_noise {
    /// The error model of the circuit without its disjoint channels.
    model independent;
    disjoint_channels channels;
};

/// Returns whether the circuit has a disjoint channel.
QEC_API bool has_disjoint_channels(const circuit& source);

/// Returns the noise of the model's circuit. A model that has no circuit, or whose circuit has no
/// disjoint channel, is its own independent part. Throws std::invalid_argument if a detector or an
/// observable is random without noise, or if the noise is past the limits on a model's size.
circuit_noise noise_of(const model& source);

} // namespace gr::qec
