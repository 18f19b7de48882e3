#pragma once

// The reweighting of correlated matching, from A. Fowler, "Optimal complexity correction of
// correlated errors in the surface code" (arXiv:1310.0863). An edge of the first matching makes the
// other components of its errors likelier, so each of those gets a discount on its weight for the
// second matching. An edge keeps the largest discount that it is given.

#include "decode/matching/edge_set.h"

namespace gr::qec::decode::matching {

/// The discount that a matched edge gives to one other edge. It is even and positive.
struct alignas(8) discount_rule {
    uint32_t edge;
    int32_t discount;
};

/// A view of all edges' rules in a device's memory.
struct discount_rules_view {
    /// An edge's rules run from `first_rules[edge]` up to `first_rules[edge + 1]`. It is null for
    /// plain matching.
    const uint32_t* first_rules;
    const discount_rule* rules;
};

/// The weights of one shot less its discounts, which are in scratch memory. The amounts are all
/// zeros between shots.
struct discounted_weights {
    /// The weights before any discount. None is negative.
    const int32_t* base;
    /// The edges whose amounts may not be 0.
    edge_set discounted;
    int32_t* amounts;

    QEC_HOST_DEVICE int32_t operator[](uint32_t edge) const {
#ifdef __CUDA_ARCH__
        // `discounted` is usually in shared memory, which is much quicker to read than `amounts`.
        const int32_t weight = base[edge] - (discounted.has(edge) ? amounts[edge] : 0);
#else
        // An edge without a discount has the amount 0, so a CPU can avoid the branch.
        const int32_t weight = base[edge] - amounts[edge];
#endif
        return weight < 0 ? 0 : weight;
    }

    /// Applies the rules of a matched edge. Each lane may call it by itself.
    QEC_HOST_DEVICE void apply(const discount_rules_view& all, uint32_t matched_edge) const {
        const uint32_t end = all.first_rules[matched_edge + 1];
        for (uint32_t at = all.first_rules[matched_edge]; at < end; ++at) {
            const discount_rule rule = all.rules[at];
            give(rule.edge, rule.discount);
        }
    }

    /// Raises an edge's discount to that amount. Each lane may call it by itself.
    QEC_HOST_DEVICE void give(uint32_t edge, int32_t amount) const {
        team_max(amounts[edge], amount);
        discounted.add(edge);
    }

    /// Halves every discount. All lanes must call this and the next function together.
    template <class Lanes>
    QEC_HOST_DEVICE void halve() const {
        discounted.for_each<Lanes>([&](uint32_t edge) { amounts[edge] = amounts[edge] / 4 * 2; });
    }

    /// Sets the amounts to 0 again, and leaves the set as it is.
    template <class Lanes>
    QEC_HOST_DEVICE void take_back() const {
        discounted.for_each<Lanes>([&](uint32_t edge) { amounts[edge] = 0; });
    }
};

} // namespace gr::qec::decode::matching
