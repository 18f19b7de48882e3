// Reduces the messages between the blocks of the JIT kernel's cluster by changing the columns'
// owners. A column's owner is the first of its checks, and the column is in that check's block.
//
// The search is greedy. It makes only changes that fit the present vthread_shape, so the kernel
// needs no more registers or steps afterwards.

#include "decode/bp/jit/locality.h"

#include <algorithm>

namespace gr::qec::decode::bp::jit {
namespace {

/// The local search. A column moves to a check that has capacity for it, or swaps owners with one
/// of that check's columns.
class owner_search {
public:
    owner_search(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes,
                 const std::vector<uint32_t>& blocks)
        : d_checks_of(checks_of), d_blocks(blocks), d_owned(lanes.size()),
          d_spare_steps(lanes.size()) {
        const vthread_shape shape = shape_of(checks_of, lanes);
        d_num_levels = shape.capacities.front() + 1;
        d_capacity.resize(lanes.size() * d_num_levels);
        for (uint32_t check = 0; check < lanes.size(); ++check) {
            d_spare_steps[check] = static_cast<int>(shape.num_steps * lanes[check]);
            for (const uint32_t capacity : shape.capacities)
                for (uint32_t level = 0; level <= capacity; ++level)
                    capacity_of(check)[level] += static_cast<int>(lanes[check]);
        }
        for (const uint32_t check : checks_of.entries)
            --d_spare_steps[check];
        for (uint32_t column = 0; column < checks_of.size(); ++column)
            count_column(column, +1);
    }

    /// Tries each column with each of its other checks.
    void sweep() {
        for (uint32_t column = 0; column < d_checks_of.size(); ++column)
            for (uint32_t edge = 1; edge < d_checks_of[column].size(); ++edge)
                try_owner(column, d_checks_of[column][edge]);
    }

private:
    /// The check's row of `d_capacity`.
    int* capacity_of(uint32_t check) { return &d_capacity[size_t{check} * d_num_levels]; }

    /// Adds (+1) or removes (-1) the column in the counts of its owner.
    void count_column(uint32_t column, int sign) {
        const uint32_t owner = d_checks_of[column].front();
        for (uint32_t level = 0; level < d_checks_of[column].size(); ++level)
            capacity_of(owner)[level] -= sign;
        d_spare_steps[owner] += sign;
        if (sign > 0)
            d_owned[owner].push_back(column);
        else
            std::erase(d_owned[owner], column);
    }

    /// Makes check `to` the column's owner.
    void set_owner(uint32_t column, uint32_t to) {
        count_column(column, -1);
        const auto first = d_checks_of.entries.begin() + d_checks_of.starts[column];
        std::iter_swap(first, std::find(first, d_checks_of.entries.end(), to));
        count_column(column, +1);
    }

    /// How many fewer of the column's edges would leave its block if check `to` owned it.
    int gain_of(uint32_t column, uint32_t to) const {
        const uint32_t here = d_blocks[d_checks_of[column].front()];
        int gain = 0;
        for (const uint32_t check : d_checks_of[column])
            gain += int{d_blocks[check] == d_blocks[to]} - int{d_blocks[check] == here};
        return gain;
    }

    /// Whether the check can own a column of that degree, once it gives up one of degree `freed`.
    bool has_capacity(uint32_t check, size_t degree, size_t freed) {
        return std::all_of(capacity_of(check) + std::min(freed, degree),
                           capacity_of(check) + degree, [](int left) { return left > 0; });
    }

    /// Moves the column to check `to`, alone or in a swap, if that fits and cuts no more edges.
    void try_owner(uint32_t column, uint32_t to) {
        const int gain = gain_of(column, to);
        const uint32_t from = d_checks_of[column].front();
        const size_t degree = d_checks_of[column].size();
        // A move that gains nothing still frees capacity at a check that may need it.
        if (gain >= 0 && d_spare_steps[from] > 0 && has_capacity(to, degree, 0))
            return set_owner(column, to);
        if (gain <= 0)
            return;
        const auto partner = std::ranges::find_if(d_owned[to], [&](uint32_t other) {
            const auto checks = d_checks_of[other];
            return std::ranges::find(checks, from) != checks.end() &&
                   has_capacity(to, degree, checks.size()) &&
                   has_capacity(from, checks.size(), degree) && gain + gain_of(other, from) > 0;
        });
        if (partner != d_owned[to].end()) {
            set_owner(*partner, from);
            set_owner(column, to);
        }
    }

    util::csr_matrix& d_checks_of;
    /// The block of each check.
    const std::vector<uint32_t>& d_blocks;
    /// The columns that each check owns.
    std::vector<std::vector<uint32_t>> d_owned;
    /// How many more of its edges each check could read from shared memory.
    std::vector<int> d_spare_steps;
    uint32_t d_num_levels = 0;
    /// For each check and each number of slots, how many more columns with at least that many it
    /// can own. A row has `d_num_levels` entries.
    std::vector<int> d_capacity;
};

} // namespace

void localise_owners(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes,
                     const std::vector<uint32_t>& block_of_check) {
    owner_search search(checks_of, lanes, block_of_check);
    // Each sweep finds about a fifth of what the last one did.
    constexpr int num_sweeps = 4;
    for (int count = 0; count < num_sweeps; ++count)
        search.sweep();
}

} // namespace gr::qec::decode::bp::jit
