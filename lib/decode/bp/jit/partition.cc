// Divides a graph's checks among the blocks of the JIT kernel's cluster, so that few messages pass
// between blocks. A column is in the block of its owner, which is its first check.
//
// It starts from equal ranges of consecutive checks. It then swaps random pairs of checks wherever
// that cuts fewer edges, and may alternate this with changing the columns' owners.

#include "decode/bp/jit/partition.h"

#include "decode/bp/jit/locality.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

namespace gr::qec::decode::bp::jit {
namespace {

/// A local search on the number of edges between blocks, with the owners as they are. It changes
/// the caller's list of each check's block.
class partition_search {
public:
    partition_search(const util::csr_matrix& checks_of, std::vector<uint32_t>& blocks,
                     uint32_t cluster_size)
        : d_blocks(blocks), d_cluster_size(cluster_size), d_links(blocks.size()),
          d_affinities(blocks.size() * cluster_size) {
        std::vector<std::vector<uint32_t>> neighbours(blocks.size());
        for (uint32_t column = 0; column < checks_of.size(); ++column) {
            for (const uint32_t other : checks_of[column].subspan(1)) {
                neighbours[checks_of[column].front()].push_back(other);
                neighbours[other].push_back(checks_of[column].front());
            }
        }
        std::vector<int> counts(blocks.size());
        for (uint32_t check = 0; check < blocks.size(); ++check) {
            for (const uint32_t other : neighbours[check]) {
                ++counts[other];
                ++affinity(check, blocks[other]);
            }
            for (const uint32_t other : neighbours[check])
                if (counts[other] > 0)
                    d_links[check].push_back({other, std::exchange(counts[other], 0)});
        }
    }

    /// Tries random swaps. Only checks with the same number of lanes swap, which keeps the balance.
    void improve(const std::vector<uint32_t>& lanes) {
        constexpr size_t num_tries = 1'000'000;
        std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same layout every time
        for (size_t left = num_tries; left-- > 0;) {
            const uint32_t one = random() % d_blocks.size();
            const uint32_t other = random() % d_blocks.size();
            const uint32_t here = d_blocks[one];
            const uint32_t there = d_blocks[other];
            int gain = affinity(one, there) - affinity(one, here) + affinity(other, here) -
                       affinity(other, there);
            if (here == there || lanes[one] != lanes[other] || gain <= 0)
                continue;
            // The edges between the two checks stay cut, but were counted as a gain for both.
            for (const link& neighbour : d_links[one])
                gain -= neighbour.check == other ? 2 * neighbour.num_edges : 0;
            if (gain > 0) {
                move(one, there);
                move(other, here);
            }
        }
    }

private:
    /// Another check, and the number of edges that join either of the two to a column of the other.
    struct link {
        uint32_t check;
        int num_edges;
    };

    /// The number of edges that link the check to the checks of that block.
    int& affinity(uint32_t check, uint32_t block) {
        return d_affinities[size_t{check} * d_cluster_size + block];
    }

    /// Moves a check to the block `to`, and updates its neighbours' affinities for both blocks.
    void move(uint32_t check, uint32_t to) {
        for (const link& neighbour : d_links[check]) {
            affinity(neighbour.check, d_blocks[check]) -= neighbour.num_edges;
            affinity(neighbour.check, to) += neighbour.num_edges;
        }
        d_blocks[check] = to;
    }

    std::vector<uint32_t>& d_blocks;
    const uint32_t d_cluster_size;
    /// The links of each check.
    std::vector<std::vector<link>> d_links;
    /// The table behind affinity(), with a row for each check.
    std::vector<int> d_affinities;
};

} // namespace

std::vector<uint32_t> partition(util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes,
                                uint32_t cluster_size, bool may_reorder) {
    const size_t num_vthreads = std::reduce(lanes.begin(), lanes.end(), size_t{0});
    std::vector<uint32_t> blocks;
    for (size_t check = 0, num_before = 0; check < lanes.size(); num_before += lanes[check++])
        blocks.push_back(num_before * cluster_size / num_vthreads);
    // New owners open new trades of checks. A third turn finds next to nothing.
    const int num_turns = cluster_size == 1 ? 0 : may_reorder ? 2 : 1;
    for (int turn = 0; turn < num_turns; ++turn) {
        partition_search(checks_of, blocks, cluster_size).improve(lanes);
        if (may_reorder)
            localise_owners(checks_of, lanes, blocks);
    }
    return blocks;
}

} // namespace gr::qec::decode::bp::jit
