// Assigns checks and columns to the threads of the JIT kernel. A virtual thread (vthread) is one
// lane's share of a check, with the columns that it owns. A tile is 32 of them, which a warp runs
// together.
//
// The widest checks are assigned first, and each check's columns are dealt to its lanes by falling
// degree. That fixes the slots, which are the words of shared memory that hold messages. A random
// local search then permutes the assignment, so that the slots which a tile reads are spread evenly
// over the banks.

#include "decode/bp/jit/seating.h"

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
    for (std::vector<uint32_t>& own : owned)
        std::ranges::stable_sort(own, std::greater(),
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
    bank_search(seating& seats, uint32_t part, const std::vector<uint32_t>& seats_at_first)
        : d_seats(seats), d_seats_at_first(seats_at_first), d_num_seats(seats.seats_per_part()),
          d_first(part * d_num_seats), d_loads(d_num_seats / warp_lanes) {
        for (uint32_t seat = d_first; seat < d_first + d_num_seats; ++seat)
            shift_seat(seat, +1);
    }

    /// Tries to swap two checks of one tile. A thread's slots lie in a group of four neighbouring
    /// banks, so only this move evens out the groups.
    void swap_checks() {
        const uint32_t seat = d_first + draw(d_num_seats);
        const uint32_t lanes = lanes_at(seat);
        const uint32_t first = seat - seat % lanes;
        const uint32_t other = seat - seat % warp_lanes + draw(warp_lanes / lanes) * lanes;
        if (other == first || lanes_at(other) != lanes)
            return;
        keep_if_no_worse([&] {
            int change = 0;
            for (uint32_t lane = 0; lane < lanes; ++lane)
                change += swap_seats(first + lane, other + lane);
            return change;
        });
    }

    /// Tries to swap two columns of one virtual thread that have the same capacity.
    void swap_columns() {
        const uint32_t seat = d_first + draw(d_num_seats);
        const uint32_t one = draw(d_seats.shape.num_owned());
        const uint32_t other = draw(d_seats.shape.num_owned());
        if (one == other || d_seats.shape.capacities[one] != d_seats.shape.capacities[other])
            return;
        keep_if_no_worse([&] {
            int change = shift(seat, one, -1);
            change += shift(seat, other, -1);
            std::swap(column_at(seat, one), column_at(seat, other));
            change += shift(seat, one, +1);
            return change + shift(seat, other, +1);
        });
    }

    /// Tries to swap two checks of one column, other than its owner.
    void swap_edges() {
        const uint32_t seat = d_first + draw(d_num_seats);
        const uint32_t owned = draw(d_seats.shape.num_owned());
        const uint32_t column = column_at(seat, owned);
        if (column == absent || d_seats.checks_of[column].size() < 3)
            return;
        uint32_t* others = &d_seats.checks_of.entries[d_seats.checks_of.starts[column] + 1];
        const uint32_t count = d_seats.checks_of[column].size() - 1;
        const uint32_t one = draw(count);
        const uint32_t other = (one + 1 + draw(count - 1)) % count;
        keep_if_no_worse([&] {
            const int change = shift(seat, owned, -1);
            std::swap(others[one], others[other]);
            return change + shift(seat, owned, +1);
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
    uint32_t& column_at(uint32_t seat, uint32_t owned) {
        return d_seats.columns[size_t{seat} * d_seats.shape.num_owned() + owned];
    }
    uint32_t lanes_at(uint32_t seat) const {
        return d_seats.checks[seat] == absent ? 1 : d_seats.lanes[d_seats.checks[seat]];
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
    std::pair<int, int> count(uint32_t seat, uint32_t owned, int sign) {
        std::pair<int, int> change;
        const uint32_t column = column_at(seat, owned);
        if (column == absent)
            return change;
        const auto add = [sign](int& load) {
            return 2 * sign * std::exchange(load, load + sign) + 1;
        };
        const auto others = d_seats.checks_of[column].subspan(1);
        const uint32_t first_slot = d_seats.slot_of(seat, owned, 0);
        const uint32_t group = first_slot % num_banks / quad;
        for (uint32_t edge = 0; edge < others.size(); ++edge) {
            const uint32_t visitor = d_seats_at_first[others[edge]] - d_first;
            if (visitor >= d_num_seats)
                continue;
            tile_loads& loads = d_loads[visitor / warp_lanes];
            change.first += add(loads.of_bank[group * quad + (first_slot + edge) % quad]);
            change.second += add(loads.of_group[group]);
        }
        return change;
    }

    /// Does the same, and returns only the change for banks.
    int shift(uint32_t seat, uint32_t owned, int sign) { return count(seat, owned, sign).first; }

    /// Does the same for all columns of a virtual thread, and returns the change for groups.
    int shift_seat(uint32_t seat, int sign) {
        int change = 0;
        for (uint32_t owned = 0; owned < d_seats.shape.num_owned(); ++owned)
            change += count(seat, owned, sign).second;
        return change;
    }

    /// Swaps the check and the columns of two virtual threads, and returns the change for groups.
    int swap_seats(uint32_t one, uint32_t other) {
        int change = shift_seat(one, -1);
        change += shift_seat(other, -1);
        std::swap(d_seats.checks[one], d_seats.checks[other]);
        std::swap_ranges(&column_at(one, 0), &column_at(one, 0) + d_seats.shape.num_owned(),
                         &column_at(other, 0));
        for (const uint32_t seat : {one, other})
            if (d_seats.checks[seat] != absent)
                d_seats.first_seats[d_seats.checks[seat]] = seat - seat % lanes_at(seat);
        change += shift_seat(one, +1);
        return change + shift_seat(other, +1);
    }

    seating& d_seats;
    const std::vector<uint32_t>& d_seats_at_first;
    const uint32_t d_num_seats;
    /// The block's first virtual thread.
    const uint32_t d_first;
    std::vector<tile_loads> d_loads;
    std::minstd_rand d_random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same layout every time
};

} // namespace

uint32_t seat_shape::first_slot(uint32_t owned) const {
    return std::reduce(capacities.begin(), capacities.begin() + owned, 0U);
}

std::vector<uint32_t> lanes_for(const util::csr_matrix& checks_of, size_t num_checks,
                                uint32_t seat_degree) {
    std::vector<uint32_t> lanes = degrees_of(checks_of, num_checks);
    for (uint32_t& each : lanes)
        each = std::min(warp_lanes, std::bit_ceil(util::ceil_div(each, seat_degree)));
    return lanes;
}

seat_shape shape_of(const util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes) {
    const auto owned = columns_by_owner(checks_of, lanes.size());
    const std::vector<uint32_t> degrees = degrees_of(checks_of, lanes.size());
    seat_shape shape{.capacities = {1}};
    for (uint32_t check = 0; check < lanes.size(); ++check) {
        const uint32_t count = owned[check].size();
        shape.most_lanes = std::max(shape.most_lanes, lanes[check]);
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

seating::seating(util::csr_matrix rows, std::vector<uint32_t> lanes_of_check,
                 const std::vector<uint32_t>& part_of_check, uint32_t parts, uint32_t tiles)
    : checks_of(std::move(rows)), lanes(std::move(lanes_of_check)),
      shape(shape_of(checks_of, lanes)), num_parts(parts), num_tiles(tiles),
      first_seats(lanes.size()) {
    for (uint32_t owned = 0; owned <= shape.num_owned(); ++owned)
        first_slots.push_back(shape.first_slot(owned));
    std::vector<std::vector<uint32_t>> checks_in(num_parts);
    std::vector<uint32_t> num_taken(num_parts);
    for (uint32_t check = 0; check < lanes.size(); ++check) {
        checks_in[part_of_check[check]].push_back(check);
        num_taken[part_of_check[check]] += lanes[check];
    }
    num_warps = util::ceil_div(std::ranges::max(num_taken), warp_lanes * num_tiles);

    const auto owned = columns_by_owner(checks_of, lanes.size());
    checks.assign(size_t{num_parts} * seats_per_part(), absent);
    columns.assign(checks.size() * shape.num_owned(), absent);
    for (uint32_t part = 0; part < num_parts; ++part) {
        // The widest checks come first, which aligns each check's lanes to their number.
        std::ranges::stable_sort(checks_in[part], std::greater(),
                                 [&](uint32_t check) { return lanes[check]; });
        size_t seat = size_t{part} * seats_per_part();
        for (const uint32_t check : checks_in[part]) {
            first_seats[check] = seat;
            std::fill_n(&checks[seat], lanes[check], check);
            for (uint32_t at = 0; at < owned[check].size(); ++at)
                columns[(seat + at % lanes[check]) * shape.num_owned() + at / lanes[check]] =
                    owned[check][at];
            seat += lanes[check];
        }
    }
}

uint32_t seating::slot_quads() const {
    return util::ceil_div(num_tiles * first_slots.back(), quad);
}

uint32_t seating::slot_of(uint32_t seat, uint32_t owned, uint32_t edge) const {
    const uint32_t index = tile_of(seat) * first_slots.back() + first_slots[owned] + edge;
    return (index / quad * num_threads() + thread_of(seat)) * quad + index % quad;
}

void seating::even_out_banks(bool may_reorder) {
    // With these limits, all blocks together take at most about two seconds of one core.
    constexpr size_t most_check_swaps = 200'000;
    constexpr size_t most_small_swaps = 2'000'000;
    const size_t check_swaps = std::min(100 * checks.size(), most_check_swaps) / num_parts;
    const size_t small_swaps = std::min(40 * columns.size(), most_small_swaps) / num_parts;
    const std::vector<uint32_t> seats_at_first = first_seats;
    util::parallel_for(num_parts, 1, util::num_cores(), [&](size_t /*thread*/, size_t part) {
        bank_search search(*this, part, seats_at_first);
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
