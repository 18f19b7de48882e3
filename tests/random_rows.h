#pragma once

#include "util/csr_matrix.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace gr::qec::test {

/// Rows of 1 to `most_entries` distinct columns each.
inline util::csr_matrix random_rows(unsigned seed, size_t num_rows, size_t num_columns,
                                    size_t most_entries) {
    std::minstd_rand random(seed + 1);
    std::vector<uint32_t> all(num_columns);
    std::iota(all.begin(), all.end(), 0);
    util::csr_matrix rows;
    while (rows.size() < num_rows) {
        std::vector<uint32_t> row;
        std::ranges::sample(all, std::back_inserter(row),
                            static_cast<ptrdiff_t>(1 + random() % most_entries), random);
        rows.push_back(row);
    }
    return rows;
}

} // namespace gr::qec::test
