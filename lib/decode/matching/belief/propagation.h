#pragma once

// The first stage of belief matching, from O. Higgott and others, "Improved decoding of circuit
// noise and fragile boundaries of tailored surface codes" (arXiv:2203.04948). A few sum-product
// iterations on the whole errors give each a posterior. Each edge of the matching graph then gets
// the weight of an odd number of its errors having happened.
//
// The schedule is layered. No two checks of a layer share an error, so they run side by side, and
// each layer sees the messages of those before it.
//
// A log-likelihood ratio (LLR) is a 16-bit integer, in steps of 1/16. A check adds up
// phi(x) = -ln(tanh(|x| / 2)), which is its own inverse, over its errors. Both directions are table
// look-ups and the sum is an integer, so the result is the same for any number of threads and on
// both back ends.

#include "decode/api/results.h"
#include "decode/common/shot_priors.h"
#include "decode/common/syndrome_map.h"
#include "util/csr_matrix.h"

#include <cstring>

namespace gr::qec::decode::matching::belief {

/// An LLR of 1 is this integer.
constexpr int32_t llr_steps = 16;

/// More iterations than this hardly change the failure rate.
constexpr uint32_t default_iterations = 4;

/// No prior is larger than this, which leaves the rest of 16 bits to the messages.
constexpr int32_t max_prior = 100 * llr_steps;

/// Returns an LLR as the integer that stands for it in a prior.
QEC_HOST_DEVICE inline int16_t integer_prior(double llr) {
    return static_cast<int16_t>(
        fmax(-1.0 * max_prior, fmin(round(llr * llr_steps), 1.0 * max_prior)));
}

/// The tables of phi, which a GPU keeps in shared memory.
struct phi_tables {
    /// A check treats any larger LLR as this one.
    static constexpr int32_t max_check_llr = 18 * llr_steps;
    /// An edge treats any larger LLR as this one, and it is also an edge's largest.
    static constexpr int32_t max_edge_llr = 40 * llr_steps;
    /// A sum is looked up by the exponent and the first four fraction bits of its float.
    static constexpr uint32_t dropped_bits = 19;
    static constexpr int32_t bins_per_octave = 1 << (23 - dropped_bits);
    static constexpr int32_t bin_of_one = 127 * bins_per_octave;
    static constexpr int32_t first_edge_bin = bin_of_one - 58 * bins_per_octave;
    static constexpr int32_t num_edge_bins = 62 * bins_per_octave;

    /// For each LLR from `-max_check_llr` on, phi in fixed point. The lowest bit is the LLR's sign,
    /// so that a sum's lowest bit is the product of the signs.
    uint32_t check_terms[2 * max_check_llr + 1];
    /// For each LLR from 0 on, phi.
    float edge_terms[max_edge_llr + 1];
    /// The LLR for each bin of a sum of check terms, from `bin_of_one` on.
    int16_t check_llrs[32 * bins_per_octave + 2];
    /// The LLR for each bin of a sum of edge terms, from `first_edge_bin` on. None is 0.
    int16_t edge_llrs[num_edge_bins];

    QEC_HOST_DEVICE static int32_t bin_of(float sum) {
        uint32_t bits = 0;
        memcpy(&bits, &sum, sizeof(bits));
        return static_cast<int32_t>(bits >> dropped_bits);
    }
    QEC_HOST_DEVICE static int32_t clamped(int32_t value, int32_t low, int32_t high) {
        value = value < low ? low : value;
        return value > high ? high : value;
    }

    /// Returns what an error with that LLR adds to its check's sum.
    QEC_HOST_DEVICE uint32_t check_term(int32_t llr) const {
        return check_terms[clamped(llr, -max_check_llr, max_check_llr) + max_check_llr];
    }
    /// Returns a check's message, given the sum of its other errors' terms and its syndrome bit.
    QEC_HOST_DEVICE int32_t message(uint32_t sum) const {
        const int32_t size = check_llrs[bin_of(static_cast<float>(sum | 1)) - bin_of_one];
        return sum % 2 != 0 ? -size : size;
    }
};

/// One check, with the range of its slots. A slot is an edge of the Tanner graph.
struct alignas(16) check_slots {
    uint32_t begin;
    uint32_t end;
    uint32_t detector;
};

/// One run of the first stage.
struct propagation_task {
    size_t shot;
    /// The prior LLR of each error.
    const int16_t* priors;
    /// The row of weights that takes the result.
    size_t row;
    /// If the shot has its own LLRs, they take the place of `priors`, and this is null or has what
    /// is added to each.
    const double* noise = nullptr;
};

/// A view of a model's Tanner graph in a device's memory.
struct propagation_view {
    qec::decode::syndrome_map syndrome_map;
    uint32_t num_errors;
    uint32_t num_slots;
    uint32_t num_layers;
    uint32_t num_edges;
    uint32_t num_iterations;
    /// On a GPU, this many neighbouring lanes share a check. It is a power of two, up to 32.
    uint32_t lanes_per_check;
    const phi_tables* tables;
    /// The prior LLR of each error.
    const int16_t* priors;
    /// A layer's checks run from `first_checks[layer]` up to `first_checks[layer + 1]`.
    const uint32_t* first_checks;
    const check_slots* checks;
    /// The error of each slot.
    const uint32_t* slot_errors;
    /// For each edge of the matching graph, the errors that have it as a component.
    util::csr_view edge_errors;
    /// Whether each shot brings its own priors.
    bool has_varying_priors;

    /// The scratch memory of one shot: a posterior for each error, a message for each slot, and the
    /// syndrome bit of each check.
    QEC_HOST_DEVICE size_t num_scratch_llrs() const {
        return util::round_up<size_t>(size_t{num_errors} + num_slots + syndrome_map.num_checks, 8);
    }

    /// Writes the task's row of `all_weights`, as the local search takes it. All threads of the
    /// team must call it together. `phi` is `tables` or a copy.
    template <bool MayVary = true, class Team>
    QEC_HOST_DEVICE void weigh_edges(const Team& team, const phi_tables& phi, const batch& shots,
                                     const propagation_task& task, int16_t* scratch,
                                     int32_t* all_weights) const {
        const uint8_t* detectors = shots.detectors + task.shot * syndrome_map.detector_bytes;
        int32_t* weights = all_weights + task.row * num_edges;
        int16_t* posteriors = scratch;
        int16_t* messages = posteriors + num_errors;
        int16_t* syndrome = messages + num_slots;
        if (const double* llrs = llrs_of_shot<MayVary>(shots, task.shot)) {
            for (uint32_t error = team.rank(); error < num_errors; error += team.size())
                posteriors[error] =
                    integer_prior(llrs[error] + (task.noise != nullptr ? task.noise[error] : 0));
        } else {
            for (uint32_t error = team.rank(); error < num_errors; error += team.size())
                posteriors[error] = task.priors[error];
        }
        for (uint32_t slot = team.rank(); slot < num_slots; slot += team.size())
            messages[slot] = 0;
        for (uint32_t check = team.rank(); check < syndrome_map.num_checks; check += team.size())
            syndrome[check] = syndrome_map.syndrome(detectors, check) ? 1 : 0;
        team.sync();

        const uint32_t group_size = team.size() == 1 ? 1 : lanes_per_check;
        const uint32_t num_groups = team.size() / group_size;
        const uint32_t group = team.rank() / group_size;
        // A warp skips a round only if all its groups do, since they shuffle together.
        const uint32_t first_group_of_warp = team.rank() / 32 * 32 / group_size;
        for (uint32_t iteration = 0; iteration < num_iterations; ++iteration) {
            // A stop leaves the row as it was. Any even weights can be matched safely.
            constexpr uint32_t iterations_per_stop_check = 16;
            if (team.should_stop(shots.stop, iteration + 1, iterations_per_stop_check))
                return;
            for (uint32_t layer = 0; layer < num_layers; ++layer) {
                const uint32_t end = first_checks[layer + 1];
                for (uint32_t first = first_checks[layer]; first + first_group_of_warp < end;
                     first += num_groups) {
                    const check_slots check =
                        first + group < end ? checks[first + group] : check_slots{};
                    update_check(phi, check, syndrome[check.detector], team.rank() % group_size,
                                 group_size, posteriors, messages);
                }
                team.sync();
            }
        }
        for (uint32_t edge = team.rank(); edge < num_edges; edge += team.size())
            weights[edge] = 2 * edge_llr(phi, posteriors, edge);
        team.sync();
    }

private:
    /// Replaces one check's messages in its errors' posteriors. Between its two passes, a slot
    /// holds the error's message to the check.
    QEC_HOST_DEVICE void update_check(const phi_tables& phi, const check_slots& check,
                                      uint32_t syndrome_bit, uint32_t lane, uint32_t num_lanes,
                                      int16_t* posteriors, int16_t* messages) const {
        uint32_t sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 2
#endif
        for (uint32_t slot = check.begin + lane; slot < check.end; slot += num_lanes) {
            const int32_t incoming = posteriors[slot_errors[slot]] - messages[slot];
            messages[slot] = static_cast<int16_t>(incoming);
            sum += phi.check_term(incoming);
        }
#ifdef __CUDA_ARCH__
        for (uint32_t distance = num_lanes / 2; distance > 0; distance /= 2)
            sum += __shfl_xor_sync(~0U, sum, distance);
#endif
        sum += syndrome_bit;
#ifdef __CUDA_ARCH__
#pragma unroll 2
#endif
        for (uint32_t slot = check.begin + lane; slot < check.end; slot += num_lanes) {
            const int32_t incoming = messages[slot];
            const int32_t outgoing = phi.message(sum - phi.check_term(incoming));
            messages[slot] = static_cast<int16_t>(outgoing);
            posteriors[slot_errors[slot]] = static_cast<int16_t>(incoming + outgoing);
        }
    }

    /// Returns the LLR of an odd number of the edge's errors having happened.
    QEC_HOST_DEVICE int32_t edge_llr(const phi_tables& phi, const int16_t* posteriors,
                                     uint32_t edge) const {
        float sum = 0;
        bool is_negative = false;
        for (uint32_t at = edge_errors.begin(edge); at < edge_errors.end(edge); ++at) {
            const int32_t llr = posteriors[edge_errors.entries[at]];
            is_negative ^= llr < 0;
            sum += phi.edge_terms[phi_tables::clamped(llr < 0 ? -llr : llr, 0,
                                                      phi_tables::max_edge_llr)];
        }
        const int32_t size =
            phi.edge_llrs[phi_tables::clamped(phi_tables::bin_of(sum) - phi_tables::first_edge_bin,
                                              0, phi_tables::num_edge_bins - 1)];
        return is_negative ? -size : size;
    }
};

/// A list of tasks, with one for each shot that a batch has still to do, under the model's priors.
struct batch_tasks {
    batch all;

    QEC_HOST_DEVICE uint32_t size() const { return num_to_do(all); }
    QEC_HOST_DEVICE const batch& shots() const { return all; }
    QEC_HOST_DEVICE propagation_task at(const propagation_view& problem, uint32_t position) const {
        const size_t shot = shot_to_do(all, position);
        return {shot, problem.priors, shot};
    }
};

} // namespace gr::qec::decode::matching::belief
