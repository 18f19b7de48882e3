#pragma once

// The reference implementation of Relay-BP (Müller et al., arXiv:2506.01779), in single or double
// precision. It takes any problem, runs on both back ends, and is what the faster implementations
// are tested against.
//
// An iteration updates all checks and then all columns (the flooding schedule). A column's marginal
// is (1 - gamma) prior + gamma marginal, plus the messages from its checks, where gamma is its
// memory strength. All values are log-likelihood ratios (LLRs), so a column is chosen as an error
// if its marginal is 0 or less. A leg is one run of iterations with one set of memory strengths,
// and it converges when the chosen columns give the syndrome.
//
// In the layered schedule, the checks are split into layers whose checks share no column. Layers
// are updated one after another, each from the newest messages, so information travels further in
// an iteration.
//
// Layout: a shot's scratch memory has a message in each direction for each edge, and then a
// marginal and a memory strength for each column. With a ranking, each column also has its history.
//
// Invariants:
// - A new leg resets the messages to the priors, and keeps the marginals.
// - A column that is impossible in a shot has an infinite prior and no memory. So it is never
//   chosen, and its messages are at the limit, where they change nothing.
// - One thread computes each floating-point sum, in a fixed order. Built without fused
//   multiply-adds, both back ends therefore give the same bits for min-sum.

#include "decode/bp/legs.h"

namespace gr::qec::decode::bp {

/// A problem as the reference implementation reads it, in the device's memory.
struct reference_view {
    problem_view problem;
    uint32_t num_columns;
    uint32_t num_edges;
    /// Has a row for each column, which lists its checks. An edge's number is the index of its
    /// entry.
    util::csr_view columns;
    /// Has a row for each check, which lists its edges.
    util::csr_view checks;
    /// The column of each edge.
    const uint32_t* edge_columns;
    /// Each column's prior LLR, clipped to `limit`.
    const double* prior_llrs;
    /// The magnitude at which messages and marginals are clipped.
    float limit;
    bool is_double;
    bool is_sum_product;
    ranking ranks_by;
    /// Has a row for each layer, which lists its checks. The flooding schedule has no layers.
    util::csr_view layers;
    uint32_t num_layers;
    /// Whether each shot brings its own priors.
    bool has_varying_priors;

    /// The size of one shot's scratch memory, in 32-bit words.
    QEC_HOST_DEVICE size_t scratch_words() const {
        const size_t num_histories = ranks_by != ranking::final_llr ? num_columns : 0;
        return (is_double ? 2 : 1) * (2 * (size_t{num_edges} + num_columns) + num_histories);
    }
};

/// One shot's messages and marginals, with the functions that reset, update and test them.
/// Relay-BP's control flow, leg_runner, calls those.
template <class Team, class Real>
class reference_messages {
public:
    static constexpr bool has_ranking = true;

    QEC_HOST_DEVICE reference_messages(Team team, const reference_view& graph, Real* scratch,
                                       const double* shot_llrs)
        : d_team(team), d_graph(graph), d_problem(graph.problem), d_shot_llrs(shot_llrs),
          d_to_check(scratch), d_to_column(d_to_check + graph.num_edges),
          d_marginals(d_to_column + graph.num_edges), d_gammas(d_marginals + graph.num_columns),
          d_histories(d_gammas + graph.num_columns) {}

    /// Takes the shot, and returns whether its syndrome has any detection event.
    QEC_HOST_DEVICE bool load_syndrome(const uint8_t* detectors) {
        d_detectors = detectors;
        return !gives_syndrome(false);
    }

    /// Draws the leg's memory strengths, and resets the messages to the priors.
    QEC_HOST_DEVICE void start_leg(uint32_t member, uint32_t leg) const {
        for_each_index(d_team, d_graph.num_columns, [&](uint32_t column) {
            const bool is_impossible = d_shot_llrs != nullptr && prior_llr_of(column) == HUGE_VAL;
            const Real prior = is_impossible ? d_graph.limit : prior_llr_of(column);
            d_gammas[column] = is_impossible ? 0 : d_problem.gamma(member, leg, column);
            if (leg == 0)
                d_marginals[column] = prior;
            if (leg == 0 && d_graph.ranks_by != ranking::final_llr)
                d_histories[column] = d_graph.ranks_by == ranking::min_llr ? d_graph.limit : 0;
            for (uint32_t edge = d_graph.columns.begin(column); edge < d_graph.columns.end(column);
                 ++edge) {
                d_to_check[edge] = prior;
                d_to_column[edge] = 0;
            }
        });
        d_team.sync();
    }

    /// Runs one iteration. It updates the checks, all at once or layer by layer, and then all
    /// columns.
    QEC_HOST_DEVICE void iterate(Real alpha) const {
        if (d_graph.num_layers == 0) {
            for_each_index(d_team, d_problem.syndrome_map.num_checks,
                           [&](uint32_t check) { update_check(check, alpha); });
            d_team.sync();
        }
        for (uint32_t layer = 0; layer < d_graph.num_layers; ++layer) {
            const uint32_t first = d_graph.layers.begin(layer);
            for_each_index(d_team, d_graph.layers.end(layer) - first, [&](uint32_t at) {
                const uint32_t check = d_graph.layers.entries[first + at];
                refresh_inputs(check);
                update_check(check, alpha);
            });
            d_team.sync();
        }
        for_each_index(d_team, d_graph.num_columns,
                       [&](uint32_t column) { update_column(column); });
        d_team.sync();
    }

    QEC_HOST_DEVICE bool is_satisfied() const { return gives_syndrome(true); }

    template <class Visit>
    QEC_HOST_DEVICE void for_each_marginal(Visit visit) const {
        for_each_index(d_team, d_graph.num_columns,
                       [&](uint32_t column) { visit(column, d_marginals[column]); });
    }

    /// Returns the column's value under the graph's ranking, after that many iterations in all.
    QEC_HOST_DEVICE Real ranking_of(uint32_t column, uint32_t num_iterations) const {
        if (d_graph.ranks_by == ranking::final_llr)
            return d_marginals[column];
        const Real history = d_histories[column];
        return d_graph.ranks_by == ranking::min_llr
                   ? history
                   : clipped(std::log(larger(0, static_cast<Real>(num_iterations) - history)) -
                             std::log(history));
    }

private:
    QEC_HOST_DEVICE static Real smaller(Real a, Real b) { return b < a ? b : a; }
    QEC_HOST_DEVICE static Real larger(Real a, Real b) { return a < b ? b : a; }
    QEC_HOST_DEVICE static Real magnitude_of(Real value) { return std::abs(value); }
    /// The function -ln(tanh(x / 2)). It turns sum-product's products into sums, and is its own
    /// inverse.
    QEC_HOST_DEVICE static Real phi(Real size) { return std::log1p(2 / std::expm1(size)); }
    QEC_HOST_DEVICE Real prior_llr_of(uint32_t column) const {
        if (d_shot_llrs == nullptr)
            return static_cast<Real>(d_graph.prior_llrs[column]);
        const double llr = d_shot_llrs[d_problem.errors[column]];
        return static_cast<Real>(llr > d_graph.limit && llr != HUGE_VAL ? d_graph.limit : llr);
    }
    QEC_HOST_DEVICE Real clipped(Real value) const {
        return larger(smaller(value, d_graph.limit), -d_graph.limit);
    }
    QEC_HOST_DEVICE bool is_chosen(uint32_t column) const { return d_marginals[column] <= 0; }

    /// The part of a column's marginal that does not come from its checks.
    QEC_HOST_DEVICE Real bias_of(uint32_t column) const {
        const Real gamma = d_gammas[column];
        return (1 - gamma) * prior_llr_of(column) + gamma * d_marginals[column];
    }

    /// Computes the messages that a check receives, from the newest ones of all other checks.
    QEC_HOST_DEVICE void refresh_inputs(uint32_t check) const {
        for (uint32_t at = d_graph.checks.begin(check); at < d_graph.checks.end(check); ++at) {
            const uint32_t edge = d_graph.checks.entries[at];
            const uint32_t column = d_graph.edge_columns[edge];
            Real sum = bias_of(column);
            for (uint32_t other = d_graph.columns.begin(column);
                 other < d_graph.columns.end(column); ++other)
                if (other != edge)
                    sum += d_to_column[other];
            d_to_check[edge] = clipped(sum);
        }
    }

    /// Computes a check's messages to its columns. `min1` and `min2` are the two smallest
    /// magnitudes among its incoming messages.
    QEC_HOST_DEVICE void update_check(uint32_t check, Real alpha) const {
        const uint32_t* first = d_graph.checks.entries + d_graph.checks.begin(check);
        const uint32_t* last = d_graph.checks.entries + d_graph.checks.end(check);
        bool is_negative = d_problem.syndrome_map.syndrome(d_detectors, check);
        Real min1 = d_graph.limit;
        Real min2 = d_graph.limit;
        for (const uint32_t* edge = first; edge != last; ++edge) {
            const Real message = d_to_check[*edge];
            is_negative ^= message < 0;
            min2 = smaller(min2, larger(min1, magnitude_of(message)));
            min1 = smaller(min1, magnitude_of(message));
        }
        const Real scale = is_negative ? -alpha : alpha;
        if (d_graph.is_sum_product)
            return update_sum_product(first, last, min1, min2, scale);
        for (const uint32_t* edge = first; edge != last; ++edge) {
            const Real message = d_to_check[*edge];
            const Real others = scale * (magnitude_of(message) == min1 ? min2 : min1);
            d_to_column[*edge] = message < 0 ? -others : others;
        }
    }

    /// Applies the sum-product rule to a check's edges. Min-sum's result bounds sum-product's, and
    /// takes over where phi() underflows.
    QEC_HOST_DEVICE void update_sum_product(const uint32_t* first, const uint32_t* last, Real min1,
                                            Real min2, Real sign) const {
        Real sum = 0;
        for (const uint32_t* edge = first; edge != last; ++edge) {
            d_to_column[*edge] = sum;
            sum += phi(magnitude_of(d_to_check[*edge]));
        }
        sum = 0;
        for (const uint32_t* edge = last; edge-- != first;) {
            const Real message = d_to_check[*edge];
            const Real bound = magnitude_of(message) == min1 ? min2 : min1;
            const Real others = sign * smaller(bound, phi(d_to_column[*edge] + sum));
            d_to_column[*edge] = message < 0 ? -others : others;
            sum += phi(magnitude_of(message));
        }
    }

    /// Computes a column's marginal and its messages to its checks. It uses prefix and suffix sums,
    /// because the marginal minus one message is wrong when that message is huge.
    QEC_HOST_DEVICE void update_column(uint32_t column) const {
        const uint32_t first = d_graph.columns.begin(column);
        const uint32_t last = d_graph.columns.end(column);
        Real sum = bias_of(column);
        for (uint32_t edge = first; edge < last; ++edge) {
            d_to_check[edge] = sum;
            sum += d_to_column[edge];
        }
        d_marginals[column] = clipped(sum);
        if (d_graph.ranks_by == ranking::min_llr)
            d_histories[column] = smaller(d_histories[column], d_marginals[column]);
        else if (d_graph.ranks_by == ranking::mean_posterior)
            d_histories[column] += 1 / (1 + std::exp(d_marginals[column]));
        sum = 0;
        for (uint32_t edge = last; edge-- > first;) {
            d_to_check[edge] = clipped(d_to_check[edge] + sum);
            sum += d_to_column[edge];
        }
    }

    /// Whether the chosen errors give the syndrome. Without `with_errors`, it is whether the
    /// syndrome is empty.
    QEC_HOST_DEVICE bool gives_syndrome(bool with_errors) const {
        bool is_odd = false;
        for (uint32_t check = d_team.rank(); check < d_problem.syndrome_map.num_checks && !is_odd;
             check += d_team.size()) {
            is_odd = d_problem.syndrome_map.syndrome(d_detectors, check);
            if (with_errors)
                for (uint32_t at = d_graph.checks.begin(check); at < d_graph.checks.end(check);
                     ++at)
                    is_odd ^= is_chosen(d_graph.edge_columns[d_graph.checks.entries[at]]);
        }
        return !d_team.any(is_odd);
    }

    Team d_team;
    const reference_view& d_graph;
    const problem_view& d_problem;
    const double* d_shot_llrs;
    const uint8_t* d_detectors = nullptr;

    /// The messages of each edge, in its two directions.
    Real* d_to_check;
    Real* d_to_column;
    Real* d_marginals;
    Real* d_gammas;
    /// Each column's least marginal so far, or the sum of its posterior probabilities.
    Real* d_histories;
};

/// Decodes a shot in the graph's precision, with `graph.scratch_words()` words of scratch memory.
/// Returns false if the stop flag interrupted it.
template <bool MayVary = false, class Team>
QEC_HOST_DEVICE bool decode_reference(Team team, const reference_view& graph, void* scratch,
                                      const batch& shots, size_t shot) {
    const double* llrs = llrs_of_shot<MayVary>(shots, shot);
    const auto decode = [&](auto* numbers) {
        return leg_runner(team, reference_messages(team, graph, numbers, llrs), graph.problem,
                          shots, shot, llrs)
            .decode();
    };
    return graph.is_double ? decode(static_cast<double*>(scratch))
                           : decode(static_cast<float*>(scratch));
}

} // namespace gr::qec::decode::bp
