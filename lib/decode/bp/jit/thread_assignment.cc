// Assigns checks and columns to the threads of the JIT kernel. A virtual thread (vthread) is one
// lane's share of a check, with the columns that it owns. A tile is 32 of them, which a warp runs
// together.
//
// The widest checks are assigned first, and each check's columns are dealt to its lanes by falling
// degree. That fixes the slots, which are the words of shared memory that hold messages. A random
// local search then permutes the assignment, so that the slots which a tile reads are spread evenly
// over the banks.

#include "decode/bp/jit/thread_assignment.h"

#include "decode/bp/bank_order.h"
#include "decode/bp/jit/arguments.h"
#include "util/thread_pool.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>
#include <utility>

namespace gr::qec::decode::bp::jit {
namespace {

/// The columns that each check owns, by falling degree. A column's owner is its first check.
std::vector<std::vector<uint32_t>> columns_by_owner(const util::csr_matrix& checks_of,
                                                    size_t num_checks) {
    std::vector<std::vector<uint32_t>> owned(num_checks);
    for (uint32_t column = 0; column < checks_of.size(); ++column)
        owned[checks_of[column].front()].push_back(column);
    for (std::vector<uint32_t>& list : owned)
        std::ranges::stable_sort(list, std::greater(),
                                 [&](uint32_t column) { return checks_of[column].size(); });
    return owned;
}

/// The number of edges of each check.
std::vector<uint32_t> degrees_of(const util::csr_matrix& checks_of, size_t num_checks) {
    std::vector<uint32_t> degrees(num_checks);
    for (const uint32_t check : checks_of.entries)
        ++degrees[check];
    return degrees;
}

/// A local search that lowers the sum of the squared loads, where a load is the number of slots
/// that a tile reads in a bank. It stays within one block, so that blocks can be searched in
/// parallel.
class bank_search {
public:
    /// `initial_vthreads` has each check's first virtual thread before any search. Checks keep
    /// their tiles, so it tells those without a race with the other blocks' searches.
    bank_search(thread_assignment& assignment, uint32_t block,
                const std::vector<uint32_t>& initial_vthreads)
        : d_assignment(assignment), d_initial_vthreads(initial_vthreads),
          d_num_vthreads(assignment.vthreads_per_block()), d_first(block * d_num_vthreads),
          d_loads(d_num_vthreads / warp_lanes) {
        for (uint32_t vthread = d_first; vthread < d_first + d_num_vthreads; ++vthread)
            add_vthread_load(vthread, +1);
    }

    /// Tries to swap two checks of one tile. A thread's slots lie in a group of four neighbouring
    /// banks, so only this move evens out the groups.
    void swap_checks() {
        const uint32_t vthread = d_first + draw(d_num_vthreads);
        const uint32_t lanes = lanes_at(vthread);
        const uint32_t first = vthread - vthread % lanes;
        const uint32_t other = vthread - vthread % warp_lanes + draw(warp_lanes / lanes) * lanes;
        if (other == first || lanes_at(other) != lanes)
            return;
        keep_if_no_worse([&] {
            int change = 0;
            for (uint32_t lane = 0; lane < lanes; ++lane)
                change += swap_vthreads(first + lane, other + lane);
            return change;
        });
    }

    /// Tries to swap two columns of one virtual thread that have the same capacity.
    void swap_columns() {
        const uint32_t vthread = d_first + draw(d_num_vthreads);
        const uint32_t one = draw(d_assignment.shape.num_owned());
        const uint32_t other = draw(d_assignment.shape.num_owned());
        if (one == other ||
            d_assignment.shape.capacities[one] != d_assignment.shape.capacities[other])
            return;
        keep_if_no_worse([&] {
            int change = add_load(vthread, one, -1);
            change += add_load(vthread, other, -1);
            std::swap(column_at(vthread, one), column_at(vthread, other));
            change += add_load(vthread, one, +1);
            return change + add_load(vthread, other, +1);
        });
    }

    /// Tries to swap two checks of one column, other than its owner.
    void swap_edges() {
        const uint32_t vthread = d_first + draw(d_num_vthreads);
        const uint32_t owned = draw(d_assignment.shape.num_owned());
        const uint32_t column = column_at(vthread, owned);
        if (column == absent || d_assignment.checks_of[column].size() < 3)
            return;
        uint32_t* others =
            &d_assignment.checks_of.entries[d_assignment.checks_of.starts[column] + 1];
        const uint32_t count = d_assignment.checks_of[column].size() - 1;
        const uint32_t one = draw(count);
        const uint32_t other = (one + 1 + draw(count - 1)) % count;
        keep_if_no_worse([&] {
            const int change = add_load(vthread, owned, -1);
            std::swap(others[one], others[other]);
            return change + add_load(vthread, owned, +1);
        });
    }

private:
    /// The slots that a tile reads in each bank, and in each group of four banks.
    struct tile_loads {
        std::array<int, num_banks> of_bank;
        std::array<int, num_banks / quad> of_group;
    };

    /// A random number below `count`.
    uint32_t draw(size_t count) { return d_random() % count; }
    uint32_t& column_at(uint32_t vthread, uint32_t owned) {
        return d_assignment.columns[size_t{vthread} * d_assignment.shape.num_owned() + owned];
    }
    uint32_t lanes_at(uint32_t vthread) const {
        return d_assignment.checks[vthread] == absent
                   ? 1
                   : d_assignment.lanes[d_assignment.checks[vthread]];
    }

    /// Makes a move, and undoes it if the cost rises. `step` returns the change in cost, and undoes
    /// itself when it is called again.
    template <class Step>
    static void keep_if_no_worse(Step step) {
        if (step() > 0)
            step();
    }

    /// Adds (+1) or removes (-1) a column's edges in the loads. Returns the changes in the sums of
    /// squares for banks and for groups.
    std::pair<int, int> count(uint32_t vthread, uint32_t owned, int sign) {
        std::pair<int, int> change;
        const uint32_t column = column_at(vthread, owned);
        if (column == absent)
            return change;
        const auto add = [sign](int& load) {
            return 2 * sign * std::exchange(load, load + sign) + 1;
        };
        const auto others = d_assignment.checks_of[column].subspan(1);
        const uint32_t first_slot = d_assignment.slot_of(vthread, owned, 0);
        const uint32_t group = first_slot % num_banks / quad;
        for (uint32_t edge = 0; edge < others.size(); ++edge) {
            const uint32_t reader = d_initial_vthreads[others[edge]] - d_first;
            if (reader >= d_num_vthreads)
                continue;
            tile_loads& loads = d_loads[reader / warp_lanes];
            change.first += add(loads.of_bank[group * quad + (first_slot + edge) % quad]);
            change.second += add(loads.of_group[group]);
        }
        return change;
    }

    /// Does the same, and returns only the change for banks.
    int add_load(uint32_t vthread, uint32_t owned, int sign) {
        return count(vthread, owned, sign).first;
    }

    /// Does the same for all columns of a virtual thread, and returns the change for groups.
    int add_vthread_load(uint32_t vthread, int sign) {
        int change = 0;
        for (uint32_t owned = 0; owned < d_assignment.shape.num_owned(); ++owned)
            change += count(vthread, owned, sign).second;
        return change;
    }

    /// Swaps the check and the columns of two virtual threads, and returns the change for groups.
    int swap_vthreads(uint32_t one, uint32_t other) {
        int change = add_vthread_load(one, -1);
        change += add_vthread_load(other, -1);
        std::swap(d_assignment.checks[one], d_assignment.checks[other]);
        std::swap_ranges(&column_at(one, 0), &column_at(one, 0) + d_assignment.shape.num_owned(),
                         &column_at(other, 0));
        for (const uint32_t vthread : {one, other})
            if (d_assignment.checks[vthread] != absent)
                d_assignment.first_vthreads[d_assignment.checks[vthread]] =
                    vthread - vthread % lanes_at(vthread);
        change += add_vthread_load(one, +1);
        return change + add_vthread_load(other, +1);
    }

    thread_assignment& d_assignment;
    const std::vector<uint32_t>& d_initial_vthreads;
    const uint32_t d_num_vthreads;
    /// The block's first virtual thread.
    const uint32_t d_first;
    std::vector<tile_loads> d_loads;
    std::minstd_rand d_random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same layout every time
};

} // namespace

/// The number of slots that the columns before number `owned` have together.
uint32_t vthread_shape::first_slot(uint32_t owned) const {
    return std::reduce(capacities.begin(), capacities.begin() + owned, 0U);
}

/// The lanes of each check: the least power of two, up to 32, that leaves no lane more than
/// `vthread_degree` edges.
std::vector<uint32_t> lanes_for(const util::csr_matrix& checks_of, size_t num_checks,
                                uint32_t vthread_degree) {
    std::vector<uint32_t> lanes = degrees_of(checks_of, num_checks);
    for (uint32_t& count : lanes)
        count = std::min(warp_lanes, std::bit_ceil(util::ceil_div(count, vthread_degree)));
    return lanes;
}

/// The smallest shape that holds every check, with the owners as they are.
vthread_shape shape_of(const util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes) {
    const auto owned = columns_by_owner(checks_of, lanes.size());
    const std::vector<uint32_t> degrees = degrees_of(checks_of, lanes.size());
    vthread_shape shape{.capacities = {1}};
    for (uint32_t check = 0; check < lanes.size(); ++check) {
        const uint32_t count = owned[check].size();
        shape.max_lanes = std::max(shape.max_lanes, lanes[check]);
        shape.num_steps =
            std::max(shape.num_steps, util::ceil_div(degrees[check] - count, lanes[check]));
        shape.capacities.resize(std::max(shape.num_owned(), util::ceil_div(count, lanes[check])));
        for (uint32_t at = 0; at < count; at += lanes[check]) {
            uint32_t& capacity = shape.capacities[at / lanes[check]];
            capacity = std::max<uint32_t>(capacity, checks_of[owned[check][at]].size() - 1);
        }
    }
    return shape;
}

thread_assignment::thread_assignment(util::csr_matrix rows, std::vector<uint32_t> lanes_of_check,
                                     const std::vector<uint32_t>& block_of_check, uint32_t blocks,
                                     uint32_t tiles)
    : checks_of(std::move(rows)), lanes(std::move(lanes_of_check)),
      shape(shape_of(checks_of, lanes)), cluster_size(blocks), num_tiles(tiles),
      first_vthreads(lanes.size()) {
    for (uint32_t owned = 0; owned <= shape.num_owned(); ++owned)
        first_slots.push_back(shape.first_slot(owned));
    std::vector<std::vector<uint32_t>> checks_in(cluster_size);
    std::vector<uint32_t> num_taken(cluster_size);
    for (uint32_t check = 0; check < lanes.size(); ++check) {
        checks_in[block_of_check[check]].push_back(check);
        num_taken[block_of_check[check]] += lanes[check];
    }
    num_warps = util::ceil_div(std::ranges::max(num_taken), warp_lanes * num_tiles);

    const auto owned = columns_by_owner(checks_of, lanes.size());
    checks.assign(size_t{cluster_size} * vthreads_per_block(), absent);
    columns.assign(checks.size() * shape.num_owned(), absent);
    for (uint32_t block = 0; block < cluster_size; ++block) {
        // The widest checks come first, which aligns each check's lanes to their number.
        std::ranges::stable_sort(checks_in[block], std::greater(),
                                 [&](uint32_t check) { return lanes[check]; });
        size_t vthread = size_t{block} * vthreads_per_block();
        for (const uint32_t check : checks_in[block]) {
            first_vthreads[check] = vthread;
            std::fill_n(&checks[vthread], lanes[check], check);
            for (uint32_t at = 0; at < owned[check].size(); ++at)
                columns[(vthread + at % lanes[check]) * shape.num_owned() + at / lanes[check]] =
                    owned[check][at];
            vthread += lanes[check];
        }
    }
}

/// The slots of one thread's columns, in groups of four.
uint32_t thread_assignment::slot_quads() const {
    return util::ceil_div(num_tiles * first_slots.back(), quad);
}

/// The slot for the virtual thread's column number `owned`.
uint32_t thread_assignment::slot_of(uint32_t vthread, uint32_t owned, uint32_t edge) const {
    const uint32_t index = tile_of(vthread) * first_slots.back() + first_slots[owned] + edge;
    return (index / quad * num_threads() + thread_of(vthread)) * quad + index % quad;
}

void thread_assignment::even_out_banks(bool may_reorder) {
    // With these limits, all blocks together take at most about two seconds of one core.
    constexpr size_t max_check_swaps = 200'000;
    constexpr size_t max_small_swaps = 2'000'000;
    const size_t check_swaps = std::min(100 * checks.size(), max_check_swaps) / cluster_size;
    const size_t small_swaps = std::min(40 * columns.size(), max_small_swaps) / cluster_size;
    const std::vector<uint32_t> initial_vthreads = first_vthreads;
    util::parallel_for(cluster_size, 1, util::num_cores(), [&](size_t /*thread*/, size_t block) {
        bank_search search(*this, block, initial_vthreads);
        for (size_t tries = check_swaps; tries-- > 0;)
            search.swap_checks();
        for (size_t tries = small_swaps; tries-- > 0;) {
            search.swap_columns();
            if (may_reorder)
                search.swap_edges();
        }
    });
}

} // namespace gr::qec::decode::bp::jit
