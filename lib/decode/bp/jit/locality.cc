#include "decode/bp/jit/locality.h"

#include <algorithm>

namespace gr::qec::decode::bp::jit {
namespace {

/// A local search. A column moves to a check with room, or changes places with one of its columns.
class owner_trade {
public:
    owner_trade(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes,
                const std::vector<uint32_t>& parts)
        : d_checks_of(checks_of), d_parts(parts), d_owned(lanes.size()),
          d_spare_steps(lanes.size()) {
        const seat_shape shape = shape_of(checks_of, lanes);
        d_num_levels = shape.capacities.front() + 1;
        d_room.resize(lanes.size() * d_num_levels);
        for (uint32_t check = 0; check < lanes.size(); ++check) {
            d_spare_steps[check] = static_cast<int>(shape.num_steps * lanes[check]);
            for (const uint32_t capacity : shape.capacities)
                for (uint32_t level = 0; level <= capacity; ++level)
                    room_of(check)[level] += static_cast<int>(lanes[check]);
        }
        for (const uint32_t check : checks_of.entries)
            --d_spare_steps[check];
        for (uint32_t column = 0; column < checks_of.size(); ++column)
            book(column, +1);
    }

    void sweep() {
        for (uint32_t column = 0; column < d_checks_of.size(); ++column)
            for (uint32_t edge = 1; edge < d_checks_of[column].size(); ++edge)
                try_giving(column, d_checks_of[column][edge]);
    }

private:
    int* room_of(uint32_t check) { return &d_room[size_t{check} * d_num_levels]; }

    void book(uint32_t column, int sign) {
        const uint32_t owner = d_checks_of[column].front();
        for (uint32_t level = 0; level < d_checks_of[column].size(); ++level)
            room_of(owner)[level] -= sign;
        d_spare_steps[owner] += sign;
        if (sign > 0)
            d_owned[owner].push_back(column);
        else
            std::erase(d_owned[owner], column);
    }

    void give(uint32_t column, uint32_t to) {
        book(column, -1);
        const auto first = d_checks_of.entries.begin() + d_checks_of.starts[column];
        std::iter_swap(first, std::find(first, d_checks_of.entries.end(), to));
        book(column, +1);
    }

    /// How many fewer of its edges would leave its owner's part.
    int gain_of(uint32_t column, uint32_t to) const {
        const uint32_t here = d_parts[d_checks_of[column].front()];
        int gain = 0;
        for (const uint32_t check : d_checks_of[column])
            gain += int{d_parts[check] == d_parts[to]} - int{d_parts[check] == here};
        return gain;
    }

    /// For a column of that degree, in place of one of the degree `freed`.
    bool has_room(uint32_t check, size_t degree, size_t freed) {
        return std::all_of(room_of(check) + std::min(freed, degree), room_of(check) + degree,
                           [](int left) { return left > 0; });
    }

    void try_giving(uint32_t column, uint32_t to) {
        const int gain = gain_of(column, to);
        const uint32_t from = d_checks_of[column].front();
        const size_t degree = d_checks_of[column].size();
        // A move that gains nothing still passes room on to a check that may need it.
        if (gain >= 0 && d_spare_steps[from] > 0 && has_room(to, degree, 0))
            return give(column, to);
        if (gain <= 0)
            return;
        const auto partner = std::ranges::find_if(d_owned[to], [&](uint32_t other) {
            const auto checks = d_checks_of[other];
            return std::ranges::find(checks, from) != checks.end() &&
                   has_room(to, degree, checks.size()) && has_room(from, checks.size(), degree) &&
                   gain + gain_of(other, from) > 0;
        });
        if (partner != d_owned[to].end()) {
            give(*partner, from);
            give(column, to);
        }
    }

    util::csr_matrix& d_checks_of;
    const std::vector<uint32_t>& d_parts;
    std::vector<std::vector<uint32_t>> d_owned;
    /// How many more of its edges each check could visit in shared memory.
    std::vector<int> d_spare_steps;
    uint32_t d_num_levels = 0;
    /// For each check and each number of slots, how many more columns with that many it can own.
    std::vector<int> d_room;
};

} // namespace

void localise_owners(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes,
                     const std::vector<uint32_t>& part_of_check) {
    owner_trade search(checks_of, lanes, part_of_check);
    // Each sweep finds about a fifth of what the last one did.
    constexpr int num_sweeps = 4;
    for (int count = 0; count < num_sweeps; ++count)
        search.sweep();
}

} // namespace gr::qec::decode::bp::jit
