#pragma once

// The steps before and after a decoder whose priors vary from shot to shot, as code for both back
// ends. They check and merge the shot's priors, take each error with p > 0.5 as having happened,
// and afterwards correct the outputs for those errors. A team of threads runs each for one shot.

#include "decode/common/shot_priors.h"
#include "decode/common/teams.h"
#include "util/bits.h"

#include <cstring>

namespace gr::qec::decode {

/// Sums of probabilities. Each has a fixed term, and the `columns` of a shot's priors that add to
/// it.
struct sums_view {
    const double* fixed;
    util::csr_view columns;

    QEC_HOST_DEVICE double sum_of(uint32_t index, const float* priors) const {
        double sum = fixed[index];
        for (uint32_t at = columns.begin(index); at < columns.end(index); ++at)
            if (const float prior = priors[columns.entries[at]]; is_probability(prior))
                sum += prior;
        return sum;
    }
};

/// What the steps know of the model, in the device's memory.
struct prior_tables {
    uint32_t detector_bytes;
    uint32_t observable_bytes;
    /// The length of a row of the outputs `errors` and `marginals`.
    uint32_t num_output_errors;
    /// The priors that the caller gives for each shot, and those that the decoder gets. The rest of
    /// the latter come from heralds.
    uint32_t num_given;
    uint32_t num_varying;

    /// For each prior from a herald, that herald. If it has fired, the prior is `shares / totals`.
    const uint32_t* heralds;
    sums_view shares;
    sums_view totals;

    /// For each varying error, the bits that it flips in a shot, in a prediction and in `errors`.
    util::csr_view detectors;
    util::csr_view observables;
    util::csr_view output_errors;

    /// The decoder's errors. It has none if the decoder reads no LLRs.
    uint32_t num_llrs;
    merged_priors errors;
    /// Whether each of those flips a detector.
    const uint8_t* is_detected;
};

/// What both steps work on.
struct prior_step {
    /// The threads of a block, on a GPU.
    static constexpr uint32_t num_threads = 128;

    /// What the first step found in a shot's priors.
    enum finding : uint8_t { nothing_special, has_likely_errors, has_bad_prior };

    prior_tables tables;
    /// The caller's batch, and the one that the decoder gets. They have the same outputs.
    batch outer;
    batch inner;
    /// An entry for each shot.
    finding* findings;

    QEC_HOST_DEVICE const float* priors_of(size_t shot) const {
        return inner.priors + shot * tables.num_varying;
    }

    /// For each error with p > 0.5, flips the bits of `row` that `bits` lists for it.
    template <class Team>
    QEC_HOST_DEVICE void flip_likely_errors(const Team& team, size_t shot, util::csr_view bits,
                                            uint8_t* row) const {
        const float* priors = priors_of(shot);
        for_each_index(team, tables.num_varying, [&](uint32_t column) {
            if (priors[column] > 0.5F)
                for (uint32_t at = bits.begin(column); at < bits.end(column); ++at)
                    util::atomic_flip_bit(row, bits.entries[at]);
        });
    }
};

/// Checks a shot's priors, and writes the decoder's inputs.
struct step_before_decoder : prior_step {
    template <class Team>
    QEC_HOST_DEVICE void operator()(const Team& team, size_t shot) const {
        const uint8_t* given_detectors = outer.detectors + shot * tables.detector_bytes;
        // The inputs of the inner batch are this stage's own scratch memory.
        uint8_t* detectors = const_cast<uint8_t*>(inner.detectors) + shot * tables.detector_bytes;
        for_each_index(team, tables.detector_bytes,
                       [&](uint32_t byte) { detectors[byte] = given_detectors[byte]; });
        if (tables.num_varying > tables.num_given)
            write_priors(team, shot, given_detectors);

        const float* priors = priors_of(shot);
        bool is_bad = false;
        bool is_likely = false;
        for_each_index(team, tables.num_varying, [&](uint32_t column) {
            is_likely |= priors[column] > 0.5F;
            if (!is_probability(priors[column])) {
                is_bad = true;
                report(column, priors[column]);
            }
        });
        is_bad = team.any(is_bad);
        is_likely = team.any(is_likely);
        if (team.rank() == 0)
            findings[shot] = is_bad      ? has_bad_prior
                             : is_likely ? has_likely_errors
                                         : nothing_special;
        if (is_likely)
            flip_likely_errors(team, shot, tables.detectors, detectors);

        double* llrs = const_cast<double*>(inner.prior_llrs) + shot * tables.num_llrs;
        for_each_index(team, tables.num_llrs, [&](uint32_t error) {
            llrs[error] = llr_of(tables.errors.probability_of(error, priors));
        });
    }

private:
    /// Writes the given priors, and then those that follow from the heralds.
    template <class Team>
    QEC_HOST_DEVICE void write_priors(const Team& team, size_t shot,
                                      const uint8_t* detectors) const {
        const float* given = outer.priors + shot * tables.num_given;
        auto* priors = const_cast<float*>(priors_of(shot));
        for_each_index(team, tables.num_given,
                       [&](uint32_t column) { priors[column] = given[column]; });
        for_each_index(team, tables.num_varying - tables.num_given, [&](uint32_t index) {
            const double total = util::get_bit(detectors, tables.heralds[index])
                                     ? tables.totals.sum_of(index, given)
                                     : 0;
            priors[tables.num_given + index] =
                total > 0
                    ? static_cast<float>(fmin(tables.shares.sum_of(index, given) / total, 1.0))
                    : 0;
        });
        team.sync();
    }

    /// Tells the host of a prior that is no probability.
    QEC_HOST_DEVICE void report(uint32_t column, float prior) const {
        uint32_t bits = 0;
        memcpy(&bits, &prior, sizeof(bits));
        if (outer.bad_prior != nullptr)
            gpu::detail::store_relaxed(*outer.bad_prior, (uint64_t{column} + 1) << 32 | bits);
    }
};

/// Puts the errors with p > 0.5 back into a shot's outputs, and gives up a shot with a bad prior.
struct step_after_decoder : prior_step {
    template <class Team>
    QEC_HOST_DEVICE void operator()(const Team& team, size_t shot) const {
        if (findings[shot] == has_bad_prior && team.rank() == 0) {
            write_result(outer, shot, shot_status::gave_up, 0);
            if (outer.gap != nullptr)
                outer.gap[shot] = 0;
        }
        if (findings[shot] == has_likely_errors && outer.observables != nullptr)
            flip_likely_errors(team, shot, tables.observables,
                               outer.observables + shot * tables.observable_bytes);
        if (findings[shot] == has_likely_errors && outer.errors != nullptr)
            flip_likely_errors(team, shot, tables.output_errors,
                               outer.errors + shot * util::item_bytes(tables.num_output_errors));
        if (outer.marginals != nullptr)
            for_each_index(team, tables.num_llrs,
                           [&](uint32_t error) { correct_marginal(shot, error); });
    }

private:
    /// Corrects the sign of an error's marginal for its priors above 0.5. An error that is
    /// impossible, or that no detector sees, keeps the shot's prior.
    QEC_HOST_DEVICE void correct_marginal(size_t shot, uint32_t error) const {
        const util::csr_view columns = tables.errors.columns;
        if (columns.begin(error) == columns.end(error))
            return;
        float& marginal = outer.marginals[shot * tables.num_output_errors + error];
        const double llr = inner.prior_llrs[shot * tables.num_llrs + error];
        if (llr == HUGE_VAL || tables.is_detected[error] == 0)
            marginal = static_cast<float>(llr);
        for (uint32_t at = columns.begin(error); at < columns.end(error); ++at)
            marginal = priors_of(shot)[columns.entries[at]] > 0.5F ? -marginal : marginal;
    }
};

/// Launches a step on a GPU, for the shots that its batch has still to do.
template <class Step>
void launch_prior_step(gpu::queue& queue, const Step& step);

/// Loads the kernels of both steps.
void load_prior_steps(gpu::device& device);

} // namespace gr::qec::decode
