#pragma once

// The belief propagation of an ensemble's member: a few layered sum-product iterations from
// perturbed priors, which give each column a likelihood.
//
// A check sends only two magnitudes, as in approximate-min* (Jones et al., MILCOM 2003). Its least
// reliable column gets the exact sum-product message. All others get the message that includes
// their own input, which matters little because a more doubtful input dominates it. So an edge
// stores one sign bit, and a model of 400,000 edges fits a multiprocessor's shared memory.
//
// Invariants:
// - A column's posterior is exactly its prior plus the last message of each of its checks. Messages
//   are limited so that this sum fits 16 bits.
// - The checks of a layer share no column, so warps update them side by side.
// - Messages are integers, and each likelihood is a sum in a fixed order, so both back ends give
//   the same bits.

#include "decode/common/scratch_carver.h"
#include "decode/common/shot_priors.h"
#include "decode/common/syndrome_map.h"
#include "decode/common/teams.h"
#include "gpu/warp_lanes.h"

#include <cstdlib>
#include <cstring>
#include <numbers>

namespace gr::qec::decode::members {

/// Log-likelihood ratios (LLRs) are integers, of which this many stand for odds of two to one.
inline constexpr int32_t llr_per_octave = 32;

/// An LLR of 1, in those integers.
inline constexpr double llr_scale = llr_per_octave / std::numbers::ln2;
/// Belief propagation takes an error that is less likely than this LLR to be just as likely.
inline constexpr double max_prior = 40;

/// Returns an LLR as the integer that stands for it in a prior.
QEC_HOST_DEVICE inline int16_t integer_prior(double llr) {
    return static_cast<int16_t>(lround((llr < max_prior ? llr : max_prior) * llr_scale));
}

/// A warp takes a check's edges in steps, one for each lane. A lane keeps the signs of this many
/// steps in a byte.
inline constexpr uint32_t steps_per_byte = 8;

/// The function phi(x) = -ln(tanh(x / 2)), which turns a check's product into a sum, and which is
/// its own inverse. Its values are in units of 2^-22.
struct phi_tables {
    static constexpr double unit = 0x1p-22;
    /// Sums stop growing here, where the message is 0 even without the largest term.
    static constexpr uint32_t max_sum = 1U << 26;
    static constexpr uint32_t llr_per_level = 4;
    static constexpr uint32_t num_levels = 192;
    static constexpr uint32_t num_sum_levels = 8 * 25;

    /// Returns the entry of `forward` for an LLR.
    QEC_HOST_DEVICE static uint32_t level_of(int32_t llr) {
        return gpu::smaller<uint32_t>(std::abs(llr), num_levels * llr_per_level - 1) /
               llr_per_level;
    }

    /// Returns the entry of `inverse` for a sum. There are eight for each doubling.
    QEC_HOST_DEVICE static uint32_t level_of_sum(uint32_t sum) {
#ifdef __CUDA_ARCH__
        const uint32_t shift = 28 - __clz(static_cast<int>(sum | 8));
#else
        const uint32_t shift = 28 - __builtin_clz(sum | 8);
#endif
        return 8 * shift + (sum >> shift);
    }

    /// The table of phi in the device's memory, from where each team copies it.
    const uint32_t* forward;
    int16_t inverse[num_sum_levels];
};

/// What belief propagation needs to know of the model. Checks are listed layer by layer, and a
/// check's index in that list is its position.
struct propagation_view {
    uint32_t num_checks;
    uint32_t num_columns;
    uint32_t num_edges;
    uint32_t num_sign_bytes;
    uint32_t num_layers;
    /// The checks of each layer.
    util::csr_view layers;
    /// The columns of the check at each position.
    util::csr_view columns;
    /// Where each position's bytes of signs start. That depends on the lanes in a warp.
    const uint32_t* sign_starts;
    /// Each column's prior LLR. The array is padded to a multiple of four.
    const int16_t* priors;
    /// The standard deviation of the noise that a member adds to each prior.
    int32_t noise;
    phi_tables phi;

    /// The number of groups of four neighbouring columns.
    QEC_HOST_DEVICE uint32_t num_quads() const { return util::ceil_div(num_columns, 4U); }
    /// A lane without an edge reads this column, whose posterior is too large to matter.
    QEC_HOST_DEVICE uint32_t padding_column() const { return 4 * num_quads(); }
};

/// The values of four neighbouring columns, which a GPU thread moves in one access.
template <class T>
struct alignas(4 * sizeof(T)) quad {
    T of[4];
};

/// The last messages of a check. Each is negated for a column whose own input was negative.
struct alignas(8) check_messages {
    int16_t to_weakest;
    int16_t to_others;
    /// The index, among the check's columns, of the one with the least reliable input.
    uint32_t weakest : 31;
    uint32_t is_fired : 1;
};

/// The arrays of one run, which should be in fast memory.
struct propagation_arrays {
    QEC_HOST_DEVICE propagation_arrays(const propagation_view& graph, scratch_carver& memory)
        : phi(memory.take<uint32_t>(phi_tables::num_levels)),
          posteriors(memory.take<int16_t>(graph.padding_column() + 1)),
          messages(memory.take<check_messages>(graph.num_checks)),
          signs(memory.take<uint8_t>(graph.num_sign_bytes)) {}

    /// A copy of phi_tables::forward.
    uint32_t* phi;
    int16_t* posteriors;
    /// The messages of the check at each position.
    check_messages* messages;
    /// A bit for each edge, which is set if its last input was negative.
    uint8_t* signs;
};

/// Runs belief propagation with a team of whole warps, which is one of those in bp_member.h.
template <class Team>
class propagation {
public:
    QEC_HOST_DEVICE propagation(Team team, const propagation_view& graph, propagation_arrays arrays,
                                column_llrs shot_llrs = {})
        : d_team(team), d_graph(graph), d_arrays(arrays), d_shot_llrs(shot_llrs) {}

    /// Writes each column's likelihood, which is the sum of its posterior probabilities after each
    /// iteration. There must be from 1 to 15 of those, so it is at least 2^-121 and below 16. The
    /// call ends with a barrier.
    QEC_HOST_DEVICE void run(const syndrome_map& map, const uint8_t* detectors, uint32_t member,
                             uint32_t num_iterations, quad<float>* likelihoods) const {
        start(map, detectors, member);
        // Members also differ in the layer at which they start, and in their direction.
        const uint32_t num_layers = d_graph.num_layers;
        const uint32_t stride = member % 2 == 0 ? 1 : num_layers - 1;
        uint32_t layer = scrambled(member) % num_layers;
        for (uint32_t iteration = 0; iteration < num_iterations; ++iteration) {
            for (uint32_t done = 0; done < num_layers; ++done) {
                const uint32_t end = d_graph.layers.end(layer);
                for (uint32_t position = d_graph.layers.begin(layer) + d_team.rank() / lanes::size;
                     position < end; position += d_team.size() / lanes::size)
                    update_check(position);
                layer += stride;
                layer -= layer >= num_layers ? num_layers : 0;
                d_team.sync();
            }
            add_probabilities(likelihoods, iteration == 0);
            d_team.sync();
        }
    }

private:
    using lanes = typename Team::lanes;
    /// An edge's level and its index share a word, so that one minimum finds the weakest.
    static constexpr uint32_t index_bits = 24;

    /// A check's columns, and the first of this lane's bytes of signs.
    struct check_edges {
        const uint32_t* columns;
        uint32_t degree;
        uint8_t* signs;
    };

    /// A hash of 32 bits. It is far cheaper than util::random_bits(), and noise needs no better.
    QEC_HOST_DEVICE static uint32_t scrambled(uint32_t bits) {
        bits *= 0x9E3779B1U;
        bits = (bits ^ bits >> 15) * 0x85EBCA77U;
        bits = (bits ^ bits >> 13) * 0xC2B2AE3DU;
        return bits ^ bits >> 16;
    }

    /// Sets up the state for one shot. The posteriors start as the priors plus the member's own
    /// noise, of which member 0 has none.
    QEC_HOST_DEVICE void start(const syndrome_map& map, const uint8_t* detectors,
                               uint32_t member) const {
        // The sum of four random bytes is nearly normal, with this mean and standard deviation.
        constexpr int32_t mean = 510;
        constexpr int32_t deviation = 148;
        const int32_t noise = member == 0 ? 0 : d_graph.noise;
        const uint32_t seed = scrambled(member);
        for_each_index(d_team, d_graph.num_quads(), [&](uint32_t at) {
            quad<int16_t> llrs = reinterpret_cast<const quad<int16_t>*>(d_graph.priors)[at];
            QEC_UNROLL
            for (uint32_t k = 0; k < 4; ++k) {
                if (d_shot_llrs.are_given() && 4 * at + k < d_graph.num_columns)
                    llrs.of[k] = integer_prior(d_shot_llrs[4 * at + k]);
                const uint32_t bytes = scrambled(seed + 4 * at + k);
                const uint32_t pairs = (bytes & 0x00FF00FFU) + (bytes >> 8 & 0x00FF00FFU);
                const auto sum = static_cast<int32_t>((pairs & 0xFFFFU) + (pairs >> 16));
                llrs.of[k] = static_cast<int16_t>(llrs.of[k] + (sum - mean) * noise / deviation);
            }
            reinterpret_cast<quad<int16_t>*>(d_arrays.posteriors)[at] = llrs;
        });
        for_each_index(d_team, d_graph.num_checks, [&](uint32_t position) {
            d_arrays.messages[position] = {
                0, 0, 0, map.syndrome(detectors, d_graph.layers.entries[position])};
        });
        for_each_index(d_team, phi_tables::num_levels,
                       [&](uint32_t level) { d_arrays.phi[level] = d_graph.phi.forward[level]; });
        if (d_team.rank() == 0)
            d_arrays.posteriors[d_graph.padding_column()] = INT16_MAX;
        d_team.sync();
    }

    /// Replaces the messages of one check, with one warp.
    QEC_HOST_DEVICE void update_check(uint32_t position) const {
        const uint32_t begin = d_graph.columns.begin(position);
        const uint32_t degree = d_graph.columns.end(position) - begin;
        const check_edges edges{d_graph.columns.entries + begin, degree,
                                d_arrays.signs + d_graph.sign_starts[position] + lanes::rank()};
        if (degree == 0)
            return;
        if constexpr (lanes::size == 1)
            update_edges<0>(position, edges);
        else if (degree <= 2 * lanes::size)
            update_edges<2>(position, edges);
        else if (degree <= 5 * lanes::size)
            update_edges<5>(position, edges);
        else
            update_edges<steps_per_byte>(position, edges);
    }

    /// The first `HeldSteps` steps have no branches, and keep their inputs in registers. The inputs
    /// of later steps take the place of their posteriors meanwhile.
    template <uint32_t HeldSteps>
    QEC_HOST_DEVICE void update_edges(uint32_t position, const check_edges& edges) const {
        constexpr uint32_t edges_per_byte = steps_per_byte * lanes::size;
        constexpr uint32_t first_unheld = HeldSteps > 0 ? edges_per_byte : 0;
        constexpr bool has_unheld = HeldSteps % steps_per_byte == 0;
        const uint32_t degree = edges.degree;
        const uint32_t lane = lanes::rank();
        int16_t* const posteriors = d_arrays.posteriors;
        const uint32_t* const phi = d_arrays.phi;
        const check_messages last = d_arrays.messages[position];
        const int32_t last_extra = last.to_weakest - last.to_others;

        uint32_t sum = 0;
        uint32_t weakest = UINT32_MAX;
        // It has an odd number of ones if this lane has an odd number of negative inputs.
        uint32_t parity = 0;
        // It returns an edge's input. `signs` has the last signs in its first byte, and collects
        // the new ones in its second.
        const auto take_input = [&](uint32_t index, uint32_t column, uint32_t step,
                                    uint32_t& signs) {
            const int32_t message = last.to_others + (index == last.weakest ? last_extra : 0);
            const int32_t input =
                posteriors[column] + ((signs >> step & 1) != 0 ? message : -message);
            const uint32_t level = phi_tables::level_of(input);
            sum += phi[level];
            weakest = gpu::smaller(weakest, (level << index_bits) + index);
            signs |= input < 0 ? 1U << (steps_per_byte + step) : 0;
            return input;
        };
        // It calls `visit` for this lane's edges that share the byte of signs of edge `first`.
        const auto for_each_step = [&](uint32_t first, auto visit) {
            for (uint32_t step = 0; step < steps_per_byte && first + step * lanes::size < degree;
                 ++step)
                visit(first + step * lanes::size, edges.columns[first + step * lanes::size], step);
        };
        const auto replace_signs = [&](uint8_t& byte, auto take_inputs) {
            uint32_t signs = byte;
            take_inputs(signs);
            byte = static_cast<uint8_t>(signs >> steps_per_byte);
            parity ^= signs >> steps_per_byte;
            sum = gpu::smaller(sum, phi_tables::max_sum);
        };

        [[maybe_unused]] uint32_t held_columns[HeldSteps + 1];
        [[maybe_unused]] int32_t held_inputs[HeldSteps + 1];
        if constexpr (HeldSteps > 0) {
            QEC_UNROLL
            for (uint32_t step = 0; step < HeldSteps; ++step) {
                const uint32_t index = step * lanes::size + lane;
                held_columns[step] =
                    index < degree ? edges.columns[index] : d_graph.padding_column();
            }
            replace_signs(*edges.signs, [&](uint32_t& signs) {
                QEC_UNROLL
                for (uint32_t step = 0; step < HeldSteps; ++step)
                    held_inputs[step] =
                        take_input(step * lanes::size + lane, held_columns[step], step, signs);
            });
        }
        for (uint32_t first = first_unheld; has_unheld && first + lane < degree;
             first += edges_per_byte)
            replace_signs(edges.signs[first / steps_per_byte], [&](uint32_t& signs) {
                for_each_step(first + lane, [&](uint32_t index, uint32_t column, uint32_t step) {
                    posteriors[column] =
                        static_cast<int16_t>(take_input(index, column, step, signs));
                });
            });

        sum = gpu::smaller(lanes::reduce_add(sum), phi_tables::max_sum);
        weakest = lanes::reduce_min(weakest);
        const uint32_t num_flips = lanes::reduce_add(gpu::count_ones(parity)) + last.is_fired;
        const auto message_for = [&](uint32_t others) {
            const int16_t magnitude = d_graph.phi.inverse[phi_tables::level_of_sum(others)];
            return static_cast<int16_t>(num_flips % 2 != 0 ? -magnitude : magnitude);
        };
        const check_messages next{message_for(sum - phi[weakest >> index_bits]), message_for(sum),
                                  weakest & ((1U << index_bits) - 1), last.is_fired};
        lanes::sync();
        if (lane == 0)
            d_arrays.messages[position] = next;

        const int32_t next_extra = next.to_weakest - next.to_others;
        const auto posterior_of = [&](uint32_t index, int32_t input) {
            const int32_t message = next.to_others + (index == next.weakest ? next_extra : 0);
            return static_cast<int16_t>(input + (input < 0 ? -message : message));
        };
        if constexpr (HeldSteps > 0) {
            QEC_UNROLL
            for (uint32_t step = 0; step < HeldSteps; ++step) {
                const uint32_t index = step * lanes::size + lane;
                const int16_t posterior = posterior_of(index, held_inputs[step]);
                if (index < degree)
                    posteriors[held_columns[step]] = posterior;
            }
        }
        for (uint32_t index = first_unheld + lane; has_unheld && index < degree;
             index += lanes::size) {
            int16_t& posterior = posteriors[edges.columns[index]];
            posterior = posterior_of(index, posterior);
        }
    }

    /// Returns roughly the probability that an LLR stands for. The LLR's bits become the exponent
    /// and the leading digits of a float, which is linear between powers of two.
    QEC_HOST_DEVICE static float probability_of(int32_t llr) {
        constexpr uint32_t bits_of_half = 126U << 23;
        const uint32_t magnitude = gpu::smaller(llr < 0 ? -llr : llr, 120 * llr_per_octave);
        const uint32_t bits = bits_of_half - magnitude * ((1U << 23) / llr_per_octave);
        float tail = 0;
        std::memcpy(&tail, &bits, sizeof(tail));
        return llr < 0 ? 1 - tail : tail;
    }

    /// Adds each column's posterior probability to its likelihood, which starts at 0 if `is_first`.
    QEC_HOST_DEVICE void add_probabilities(quad<float>* likelihoods, bool is_first) const {
        for_each_index(d_team, d_graph.num_quads(), [&](uint32_t at) {
            const quad<int16_t> llrs = reinterpret_cast<quad<int16_t>*>(d_arrays.posteriors)[at];
            quad<float> sums = is_first ? quad<float>{} : likelihoods[at];
            QEC_UNROLL
            for (uint32_t k = 0; k < 4; ++k)
                sums.of[k] += probability_of(llrs.of[k]);
            likelihoods[at] = sums;
        });
    }

    Team d_team;
    const propagation_view& d_graph;
    const propagation_arrays d_arrays;
    const column_llrs d_shot_llrs;
};

} // namespace gr::qec::decode::members
