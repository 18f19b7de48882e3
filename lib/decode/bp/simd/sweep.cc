// One iteration of Relay-BP's min-sum, with a shot in each SIMD lane, written with Highway.
// Messages are not stored. A sweep over the columns rebuilds each incoming message from its check's
// two minima and the edge's sign, and folds each outgoing message into the minima for the next
// iteration. A position is a column's index in the order of the sweep.

#include "decode/bp/simd/sweep.h"

#include <cstring>

// Highway compiles this file once for each of these instruction sets. Others would add build time
// and no speed.
#define HWY_DISABLED_TARGETS                                                                       \
    (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "decode/bp/simd/sweep.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace gr::qec::decode::bp::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, max_lanes> tag;
using floats = hn::Vec<decltype(tag)>;
using mask = hn::Mask<decltype(tag)>;
constexpr size_t num_lanes = hn::MaxLanes(tag);

/// The two smallest magnitudes among a check's messages, and the position that sent the smallest.
struct minima {
    floats min1;
    floats min2;
    floats min1_position;
};

/// All that is kept of one check's messages, in every lane.
struct check_state {
    /// The last iteration's minima, scaled, and with the sign of the check's parity.
    minima sent;
    /// The minima of the messages that this sweep has sent so far.
    minima gathered;
};
static_assert(sizeof(check_state) == vectors_per_check * num_lanes * sizeof(float));

/// These two convert between a bit for each lane and Highway's mask.
HWY_INLINE mask mask_of(lane_set lanes) {
    uint8_t bytes[8]{};
    std::memcpy(bytes, &lanes, sizeof(lanes));
    return hn::LoadMaskBits(tag, bytes);
}

HWY_INLINE lane_set lanes_of(mask lanes) {
    uint8_t bytes[8];
    hn::StoreMaskBits(tag, lanes, bytes);
    lane_set set = bytes[0];
    if constexpr (num_lanes > 8)
        std::memcpy(&set, bytes, sizeof(set));
    return set;
}

/// Returns the values with the sign flipped in those lanes.
HWY_INLINE floats negated_in(lane_set lanes, floats values) {
    return hn::IfThenElse(mask_of(lanes), hn::Neg(values), values);
}

/// Views an aligned array of floats as an array of SIMD vectors.
HWY_INLINE floats* vectors(const hwy::AlignedFreeUniquePtr<float[]>& memory) {
    return reinterpret_cast<floats*>(memory.get());
}

/// Clears the edges' signs in the lanes that start a leg, since no prior is negative.
void restart_signs(lane_state& state) {
    const lane_set starting = state.starting_leg;
    for (lane_set& sign : state.signs)
        sign &= ~starting;
}

/// Turns what the checks gathered into what they send, and resets them for this sweep.
void update_checks(const layout& graph, lane_state& state) {
    const lane_set starting_lanes = state.starting_leg;
    const mask starting = mask_of(starting_lanes);
    const floats alpha = hn::LoadU(tag, state.alphas.data());
    const floats limit = hn::Set(tag, graph.limit);
    auto* check = reinterpret_cast<check_state*>(state.checks.get());
    const lane_set* syndrome = state.syndromes.data();
    uint32_t* parity = state.parities.data();
    for (const initial_minima& initial : graph.initial_checks) {
        const floats scale =
            negated_in((*parity & ~starting_lanes) | (*syndrome & starting_lanes), alpha);
        minima& gathered = check->gathered;
        check->sent.min1 =
            hn::Mul(scale, hn::IfThenElse(starting, hn::Set(tag, initial.min1), gathered.min1));
        check->sent.min2 =
            hn::Mul(scale, hn::IfThenElse(starting, hn::Set(tag, initial.min2), gathered.min2));
        check->sent.min1_position =
            hn::IfThenElse(starting, hn::Set(tag, initial.min1_position), gathered.min1_position);
        gathered.min1 = gathered.min2 = limit;
        gathered.min1_position = hn::Zero(tag);
        *parity++ = *syndrome | uint32_t{*syndrome} << max_lanes;
        ++syndrome;
        ++check;
    }
}

/// A cursor that updates one column after another, in the order of their positions.
class column_walk {
public:
    HWY_INLINE column_walk(const layout& graph, lane_state& state)
        : d_position(hn::Zero(tag)), d_limit(hn::Set(tag, graph.limit)),
          d_gamma0(hn::Set(tag, graph.gamma0)), d_with_gammas(mask_of(state.with_gammas)),
          d_starting(mask_of(state.starting_shot)), d_prior(graph.prior_llrs.data()),
          d_edges(graph.edges.data()), d_gamma(vectors(state.gammas)),
          d_gamma_step(state.with_gammas != 0 ? 1 : 0), d_marginal(vectors(state.marginals)),
          d_chosen(state.chosen.data()), d_signs(state.signs.data()),
          d_checks(reinterpret_cast<check_state*>(state.checks.get())),
          d_parities(state.parities.data()) {}

    /// Updates the next columns, whose degree is known at compile time.
    template <size_t Degree>
    HWY_INLINE void update_in_registers(size_t num_positions) {
        floats received[Degree];
        floats prefixes[Degree];
        while (num_positions-- > 0)
            update(Degree, received, prefixes);
    }

    /// Updates the next column. `received` and `prefixes` are scratch for `degree` vectors each.
    HWY_INLINE void update(size_t degree, floats* received, floats* prefixes) {
        const floats one = hn::Set(tag, 1.0F);
        const floats prior = hn::Set(tag, *d_prior++);
        const floats gamma = hn::IfThenElse(d_with_gammas, *d_gamma, d_gamma0);
        floats sum = hn::Add(hn::Mul(hn::Sub(one, gamma), prior),
                             hn::Mul(gamma, hn::IfThenElse(d_starting, prior, *d_marginal)));
        for (size_t edge = 0; edge < degree; ++edge) {
            const minima& sent = d_checks[d_edges[edge]].sent;
            received[edge] =
                negated_in(d_signs[edge], hn::IfThenElse(hn::Eq(sent.min1_position, d_position),
                                                         sent.min2, sent.min1));
            prefixes[edge] = sum;
            sum = hn::Add(sum, received[edge]);
        }
        *d_marginal++ = hn::Max(hn::Min(sum, d_limit), hn::Neg(d_limit));
        const lane_set chosen = *d_chosen++ = lanes_of(hn::Le(sum, hn::Zero(tag)));

        send(degree - 1, prefixes[degree - 1], chosen);
        sum = received[degree - 1];
        for (size_t edge = degree - 1; edge-- > 0;) {
            send(edge, hn::Add(prefixes[edge], sum), chosen);
            sum = hn::Add(sum, received[edge]);
        }
        d_position = hn::Add(d_position, one);
        d_gamma += d_gamma_step;
        d_edges += degree;
        d_signs += degree;
    }

private:
    /// Folds a message into its check's minima and parities. The minima start at the limit, which
    /// clips the message.
    HWY_INLINE void send(size_t edge, floats message, lane_set chosen) {
        const uint32_t check = d_edges[edge];
        const lane_set negative = d_signs[edge] = lanes_of(hn::Lt(message, hn::Zero(tag)));
        d_parities[check] ^= negative | uint32_t{chosen} << max_lanes;
        minima& gathered = d_checks[check].gathered;
        const floats size = hn::Abs(message);
        const floats min1 = gathered.min1;
        // Positions only rise, so a maximum can select. An ordinary selection would become a masked
        // store, which stalls the next load.
        gathered.min1_position =
            hn::Max(hn::IfThenElseZero(hn::Lt(size, min1), d_position), gathered.min1_position);
        gathered.min2 = hn::Min(hn::Max(min1, size), gathered.min2);
        gathered.min1 = hn::Min(min1, size);
    }

    /// The next column's position, in every lane.
    floats d_position;
    /// The magnitude at which marginals are clipped.
    const floats d_limit;
    /// The memory strength of the lanes outside `d_with_gammas`. The others read `d_gamma`.
    const floats d_gamma0;
    const mask d_with_gammas;
    /// The lanes that start a shot, whose marginals go back to the priors.
    const mask d_starting;
    // From here to `d_signs`, each pointer is at the next column's entry, or at its first edge's.
    const float* d_prior;
    const uint32_t* d_edges;
    const floats* d_gamma;
    /// The stride of `d_gamma`. It is 0 while no lane uses memory strengths, to spare the cache.
    const size_t d_gamma_step;
    floats* d_marginal;
    lane_set* d_chosen;
    lane_set* d_signs;
    // These two arrays have an entry for each check.
    check_state* const d_checks;
    uint32_t* const d_parities;
};

/// Updates a run of columns, with the code for their degree if the registers hold that many
/// messages, and otherwise through `spill`.
template <size_t Degree = 1>
HWY_INLINE void update_run(column_walk& walk, column_run run, floats* spill) {
    constexpr size_t max_degree_in_registers = 8;
    if constexpr (Degree > max_degree_in_registers) {
        while (run.num_positions-- > 0)
            walk.update(run.degree, spill, spill + run.degree);
    } else if (run.degree == Degree) {
        walk.update_in_registers<Degree>(run.num_positions);
    } else {
        update_run<Degree + 1>(walk, run, spill);
    }
}

/// Runs one iteration, and returns the lanes in which every check is satisfied.
lane_set sweep(const layout& graph, lane_state& state) {
    if (state.starting_leg != 0)
        restart_signs(state);
    update_checks(graph, state);
    column_walk walk(graph, state);
    for (const column_run run : graph.runs)
        update_run(walk, run, vectors(state.spill));
    uint32_t odd = 0;
    for (const uint32_t parity : state.parities)
        odd |= parity;
    return ~odd >> max_lanes;
}

/// Describes the version for the instruction set that is being compiled.
sweeper this_sweeper() {
    return {HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET), num_lanes, sweep};
}

} // namespace
} // namespace gr::qec::decode::bp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace gr::qec::decode::bp::simd {

HWY_EXPORT(this_sweeper);

/// Returns the code for one iteration that has the widest vectors that this CPU runs.
sweeper best_sweeper() { return HWY_DYNAMIC_DISPATCH(this_sweeper)(); }

} // namespace gr::qec::decode::bp::simd
#endif
