// Lets heralded errors be learned as if they were independent.
//
// At most one of a herald's errors happens in a shot, such as the I, X, Y or Z of an erased qubit.
// Independent errors with the same probabilities would give other moments, by about the square of
// the herald's rate. For erasures, that is as large as the rates of the ordinary errors beside
// them.

#pragma once

#include "model/dem/saved_model.h"

namespace gr::qec {

/// Converts the moments of shots with heralded noise to those that independent errors would give. A
/// moment is the mean of (-1)^parity over a set of detectors.
class herald_correction {
public:
    /// Makes a correction that changes nothing.
    herald_correction() = default;
    /// `errors` has the detectors that each of the model's written errors flips, in rising order.
    herald_correction(const model& priors, const util::csr_matrix& errors);

    /// Corrects the moment of each set. `rates` has the observed firing rate of each detector.
    void apply(const util::csr_matrix& sets, const std::vector<double>& rates,
               std::vector<double>& moments) const;

private:
    /// One of the errors that flip a herald.
    struct outcome {
        std::vector<uint32_t> detectors;
        /// The probability of this error, given that its herald has fired.
        double share;
    };
    struct channel {
        uint32_t herald;
        std::vector<outcome> outcomes;
    };

    std::vector<channel> d_channels;
    /// For each detector, the indices of the channels that can flip it.
    std::vector<std::vector<uint32_t>> d_channels_of;
};

} // namespace gr::qec
