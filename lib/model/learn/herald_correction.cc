// A channel is a herald with its errors. Those of them that flip an odd number of a set's detectors
// multiply that set's moment by 1 - 2 sum(p). Independent errors would multiply it by the product
// of their 1 - 2p, so the correction exchanges the one factor for the other.

#include "model/learn/herald_correction.h"

#include "model/dem/matching_soundness.h"
#include "model/dem/model_data.h"

#include <algorithm>
#include <set>

namespace gr::qec {

herald_correction::herald_correction(const model& priors, const util::csr_matrix& errors)
    : d_channels_of(priors.num_detectors()) {
    const error_model& tables = model_data::of(priors).get_error_model();
    const std::vector<uint32_t> heralds = heralds_of(tables);
    if (heralds.empty())
        return;
    const util::csr_matrix errors_of = util::transposed(errors, priors.num_detectors());
    for (const uint32_t herald : heralds) {
        double total = 0;
        for (const uint32_t error : errors_of[herald])
            total += tables.written.probabilities[error];
        channel added{herald, {}};
        for (const uint32_t error : errors_of[herald]) {
            added.outcomes.push_back({{errors[error].begin(), errors[error].end()},
                                      tables.written.probabilities[error] / total});
            for (const uint32_t detector : errors[error])
                d_channels_of[detector].push_back(d_channels.size());
        }
        d_channels.push_back(std::move(added));
    }
}

void herald_correction::apply(const util::csr_matrix& sets, const std::vector<double>& rates,
                              std::vector<double>& moments) const {
    // Dividing by a smaller factor would mostly magnify the noise of the measured moment.
    constexpr double min_factor = 0.1;
    for (size_t row = 0; row < sets.size() && !d_channels.empty(); ++row) {
        const auto is_in_set = [&](uint32_t detector) {
            return std::ranges::binary_search(sets[row], detector);
        };
        std::set<uint32_t> nearby;
        for (const uint32_t detector : sets[row])
            nearby.insert(d_channels_of[detector].begin(), d_channels_of[detector].end());
        for (const uint32_t index : nearby) {
            double if_disjoint = 1;
            double if_independent = 1;
            for (const outcome& error : d_channels[index].outcomes) {
                if (std::ranges::count_if(error.detectors, is_in_set) % 2 == 0)
                    continue;
                const double p = error.share * rates[d_channels[index].herald];
                if_disjoint -= 2 * p;
                if_independent *= 1 - 2 * p;
            }
            if (if_disjoint >= min_factor)
                moments[row] *= if_independent / if_disjoint;
        }
    }
}

} // namespace gr::qec
