// Gives each column an owner among its checks, for the JIT kernel. The owner's thread keeps the
// column in registers, and reads its check's other edges from shared memory, one in each step. All
// threads run the same code, so both loads must be even.
//
// This is a bipartite matching with capacities, in two phases that both follow augmenting paths by
// breadth-first search. The first assigns the columns by falling degree, and raises the capacities
// only when it finds no path. The second moves columns to the checks that need the most steps.

#include "decode/bp/jit/owners.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

namespace gr::qec::decode::bp::jit {
namespace {

/// The owner of a column that has none yet.
constexpr uint32_t no_owner = UINT32_MAX;

/// A matching of columns to checks, in which a check owns at most `d_capacity[t]` columns of degree
/// t or more for each of its lanes.
class matching {
public:
    matching(const util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes)
        : d_checks_of(checks_of), d_columns_of(util::transposed(checks_of, lanes.size())),
          d_lanes(lanes), d_owners(checks_of.size(), no_owner), d_owned(lanes.size()),
          d_came_from(std::max(checks_of.size(), lanes.size())), d_lost(lanes.size()),
          d_seen(d_came_from.size()), d_scans(lanes.size()) {
        for (uint32_t column = 0; column < checks_of.size(); ++column)
            d_capacity.resize(std::max<size_t>(d_capacity.size(), degree(column) + 1));
        d_counts.resize(lanes.size() * d_capacity.size());
    }

    /// The first phase, which gives every column an owner.
    void assign_all() {
        std::vector<uint32_t> order(d_owners.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(),
                                 [&](uint32_t column) { return degree(column); });
        const size_t num_lanes = std::reduce(d_lanes.begin(), d_lanes.end(), size_t{0});
        for (size_t first = 0, end = 0; first < order.size(); first = end) {
            const uint32_t level = degree(order[first]);
            while (end < order.size() && degree(order[end]) == level)
                ++end;
            const auto widen_to = [&](size_t capacity) {
                std::fill_n(d_capacity.begin(), level + 1,
                            std::max<size_t>(capacity, d_capacity[level]));
            };
            widen_to(util::ceil_div(end, num_lanes));
            for (size_t at = first; at < end; ++at)
                while (!assign(order[at]))
                    widen_to(d_capacity[level] + 1);
        }
    }

    /// The second phase. It lowers the most steps that any check needs, until some check cannot
    /// follow.
    void even_out_steps() {
        uint32_t max_steps = 0;
        for (uint32_t check = 0; check < d_lanes.size(); ++check)
            max_steps = std::max(max_steps, util::ceil_div(others(check), d_lanes[check]));
        for (; max_steps > 0; --max_steps)
            for (uint32_t check = 0; check < d_lanes.size(); ++check)
                while (others(check) > (max_steps - 1) * d_lanes[check])
                    if (!add_column(check, max_steps - 1))
                        return;
    }

    const std::vector<uint32_t>& owners() const { return d_owners; }

private:
    /// Records that a search has reached a check's columns of degree `min_degree` or more.
    struct scan {
        uint32_t search;
        uint32_t min_degree;
    };

    uint32_t degree(uint32_t column) const { return d_checks_of[column].size(); }
    /// The number of the check's edges that go to columns which it does not own.
    uint32_t others(uint32_t check) const {
        return d_columns_of[check].size() - d_owned[check].size();
    }

    /// The least degree of a column that the check must give up to take one of degree `new_degree`.
    /// It is 0 if the check has capacity for that.
    uint32_t tightness(uint32_t check, uint32_t new_degree) const {
        for (; new_degree > 0; --new_degree)
            if (d_counts[check * d_capacity.size() + new_degree] >=
                d_capacity[new_degree] * d_lanes[check])
                break;
        return new_degree;
    }

    /// Makes check `to` the column's owner.
    void move(uint32_t column, uint32_t to) {
        const uint32_t from = std::exchange(d_owners[column], to);
        for (uint32_t level = 1; level <= degree(column); ++level) {
            ++d_counts[to * d_capacity.size() + level];
            if (from != no_owner)
                --d_counts[from * d_capacity.size() + level];
        }
        d_owned[to].push_back(column);
        if (from != no_owner)
            std::erase(d_owned[from], column);
    }

    /// Starts a breadth-first search. Its nodes are columns in the first phase, and checks in the
    /// second.
    void start_search(uint32_t first) {
        d_queue = {first};
        d_seen[first] = ++d_search;
    }

    /// Queues a node, unless this search has seen it.
    void reach(uint32_t next, uint32_t from) {
        if (std::exchange(d_seen[next], d_search) == d_search)
            return;
        d_came_from[next] = from;
        d_queue.push_back(next);
    }

    /// Whether the search continues with that entry of the queue. Once all searches together have
    /// taken long, each is cut short, which costs some padding.
    bool may_continue(size_t depth) {
        constexpr size_t work_limit = 2'000'000;
        constexpr size_t short_search = 64;
        return depth < d_queue.size() && (++d_work < work_limit || depth < short_search);
    }

    /// Of the column's other checks that have capacity for it, the one that needs the most steps.
    std::optional<uint32_t> most_loaded_with_capacity(uint32_t column) const {
        std::optional<uint32_t> best;
        for (const uint32_t check : d_checks_of[column])
            if (check != d_owners[column] && tightness(check, degree(column)) == 0 &&
                (!best || others(check) * d_lanes[*best] > others(*best) * d_lanes[check]))
                best = check;
        return best;
    }

    /// Gives a column an owner, moving others along a path if it must. Returns false if it finds
    /// none.
    bool assign(uint32_t first) {
        start_search(first);
        for (size_t depth = 0; may_continue(depth); ++depth) {
            uint32_t column = d_queue[depth];
            if (std::optional<uint32_t> to = most_loaded_with_capacity(column)) {
                for (; *to != no_owner; column = d_came_from[column]) {
                    const uint32_t left = d_owners[column];
                    move(column, *std::exchange(to, left));
                }
                return true;
            }
            for (const uint32_t check : d_checks_of[column])
                if (check != d_owners[column])
                    reach_displaceable(check, column);
        }
        return false;
    }

    /// Queues the columns that the check could give up in order to take `column`.
    void reach_displaceable(uint32_t check, uint32_t column) {
        const uint32_t min_degree = tightness(check, degree(column));
        scan& last = d_scans[check];
        if (last.search == d_search && last.min_degree <= min_degree)
            return;
        last = {d_search, min_degree};
        for (const uint32_t displaced : d_owned[check])
            if (degree(displaced) >= min_degree)
                reach(displaced, column);
    }

    /// Gives check `first` one more column, along a path from a check that can lose one and still
    /// need at most `steps` steps. Returns false if it finds none.
    bool add_column(uint32_t first, uint32_t steps) {
        // Each check on the path records the column that it would lose, and the check that would
        // take it.
        start_search(first);
        for (size_t depth = 0; may_continue(depth); ++depth) {
            const uint32_t check = d_queue[depth];
            const uint32_t freed = check == first ? 0 : degree(d_lost[check]);
            for (const uint32_t column : d_columns_of[check]) {
                const uint32_t owner = d_owners[column];
                if (d_seen[owner] == d_search || tightness(check, degree(column)) > freed)
                    continue;
                reach(owner, check);
                d_lost[owner] = column;
                if (others(owner) >= steps * d_lanes[owner])
                    continue;
                for (uint32_t giver = owner; giver != first; giver = d_came_from[giver])
                    move(d_lost[giver], d_came_from[giver]);
                return true;
            }
        }
        return false;
    }

    const util::csr_matrix& d_checks_of;
    const util::csr_matrix d_columns_of;
    const std::vector<uint32_t>& d_lanes;
    /// The owner of each column, and the columns of each check.
    std::vector<uint32_t> d_owners;
    std::vector<std::vector<uint32_t>> d_owned;
    std::vector<uint32_t> d_capacity;
    /// For each check and each degree, the number of its columns of that degree or more.
    std::vector<uint32_t> d_counts;

    std::vector<uint32_t> d_queue;
    /// For each node, the node from which the search reached it.
    std::vector<uint32_t> d_came_from;
    /// For each check on a path, the column that it would lose.
    std::vector<uint32_t> d_lost;
    /// For each node, the number of the last search that reached it.
    std::vector<uint32_t> d_seen;
    std::vector<scan> d_scans;
    /// The number of the current search.
    uint32_t d_search = 0;
    /// The nodes that all searches have expanded.
    size_t d_work = 0;
};

} // namespace

void choose_owners(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes) {
    matching search(checks_of, lanes);
    search.assign_all();
    search.even_out_steps();
    for (uint32_t column = 0; column < checks_of.size(); ++column) {
        const auto first = checks_of.entries.begin() + checks_of.starts[column];
        std::iter_swap(first, std::find(first, checks_of.entries.end(), search.owners()[column]));
    }
}

} // namespace gr::qec::decode::bp::jit
