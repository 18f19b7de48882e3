#pragma once

// Lists a model's columns from the likeliest on, but only as far as they are needed, which is
// usually a small part of them. A histogram of the likelihoods says where each extension ends.

#include "decode/common/team_atomics.h"
#include "decode/common/team_sort.h"
#include "decode/members/propagation.h"

namespace gr::qec::decode::members {

/// The arrays of a column_order.
struct order_arrays {
    /// There are two bins for each halving of the likelihood.
    static constexpr uint32_t num_bins = 256;

    QEC_HOST_DEVICE order_arrays(const propagation_view& graph, scratch_carver& fast,
                                 scratch_carver& slow)
        : bin_ends(fast.take<uint32_t>(num_bins)), cursor(fast.take<uint32_t>(1)),
          likelihoods(slow.take<quad<float>>(graph.num_quads())),
          list(slow.take<uint64_t>(graph.num_columns)) {}

    /// For each bin, the number of columns in it and in those before it.
    uint32_t* bin_ends;
    /// The next free entry of `list`.
    uint32_t* cursor;
    /// What belief propagation wrote.
    quad<float>* likelihoods;
    /// Each entry has a column in its lower half, and that column's key in its upper half.
    uint64_t* list;
};

/// All threads of the team make each call together, except for those that only return a value.
template <class Team>
class column_order {
public:
    /// Starts with an empty list.
    QEC_HOST_DEVICE column_order(Team team, uint32_t num_columns, order_arrays arrays)
        : d_team(team), d_num_columns(num_columns), d_arrays(arrays) {
        using lanes = typename Team::lanes;
        for_each_index(d_team, order_arrays::num_bins,
                       [&](uint32_t bin) { arrays.bin_ends[bin] = 0; });
        d_team.sync();
        for_each_key([&](uint32_t, uint32_t key) { team_add(arrays.bin_ends[bin_of(key)], 1); });
        d_team.sync();
        if (d_team.rank() < lanes::size) {
            uint32_t before = 0;
            for (uint32_t bin = lanes::rank(); bin < order_arrays::num_bins; bin += lanes::size) {
                const uint32_t end = before + gpu::inclusive_scan<lanes>(arrays.bin_ends[bin]);
                arrays.bin_ends[bin] = end;
                before = lanes::shuffle(end, lanes::size - 1);
            }
        }
        if (d_team.rank() == 0)
            *arrays.cursor = 0;
        d_team.sync();
    }

    /// The number of columns listed so far.
    QEC_HOST_DEVICE uint32_t size() const { return d_size; }
    QEC_HOST_DEVICE uint64_t* entries() const { return d_arrays.list; }

    /// Appends whole bins, in no order, until the list has `wanted` columns or all of them.
    QEC_HOST_DEVICE void extend_unsorted(uint32_t wanted) {
        const uint32_t first_bin = d_next_bin;
        while (d_size < wanted && d_size < d_num_columns)
            d_size = d_arrays.bin_ends[d_next_bin++];
        if (d_next_bin == first_bin)
            return;
        for_each_key([&](uint32_t column, uint32_t key) {
            if (bin_of(key) >= first_bin && bin_of(key) < d_next_bin)
                d_arrays.list[team_add(*d_arrays.cursor, 1)] = uint64_t{key} << 32 | column;
        });
        d_team.sync();
    }

    /// Extends the list as extend_unsorted() does, and sorts the new columns by likelihood, and
    /// then by index.
    QEC_HOST_DEVICE void extend(uint32_t wanted) {
        const uint32_t first = d_size;
        extend_unsorted(wanted);
        team_sort(d_team, d_arrays.list + first, d_size - first);
    }

private:
    QEC_HOST_DEVICE static uint32_t bin_of(uint32_t key) { return key >> 22; }

    /// Calls `visit` with this thread's share of the columns. A likelier one has a smaller key.
    template <class Visit>
    QEC_HOST_DEVICE void for_each_key(Visit visit) const {
        constexpr uint32_t bits_of_sixteen = 131U << 23;
        for_each_index(d_team, util::ceil_div(d_num_columns, 4U), [&](uint32_t at) {
            const quad<float> likelihoods = d_arrays.likelihoods[at];
            QEC_UNROLL
            for (uint32_t k = 0; k < 4; ++k) {
                uint32_t bits = 0;
                std::memcpy(&bits, &likelihoods.of[k], sizeof(bits));
                if (4 * at + k < d_num_columns)
                    visit(4 * at + k, bits_of_sixteen - bits);
            }
        });
    }

    Team d_team;
    const uint32_t d_num_columns;
    const order_arrays d_arrays;
    uint32_t d_size = 0;
    /// The first bin that is not in the list.
    uint32_t d_next_bin = 0;
};

} // namespace gr::qec::decode::members
