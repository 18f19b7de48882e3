// Tests parity_rules(), which finds the sets of detectors whose parity no error changes. A syndrome
// with odd parity on such a set cannot be explained by the model.

#include "model/dem/parity_rules.h"

#include "random_rows.h"

#include <gtest/gtest.h>

#include <bit>

namespace gr::qec::test {
namespace {

/// Returns the XOR of the listed bits as a mask.
unsigned mask_of(std::span<const uint32_t> bits) {
    unsigned mask = 0;
    for (const uint32_t bit : bits)
        mask ^= 1U << bit;
    return mask;
}

TEST(parity_rules, are_broken_by_exactly_the_syndromes_that_no_errors_give) {
    constexpr size_t num_detectors = 8;
    for (unsigned seed = 0; seed < 500; ++seed) {
        const util::csr_matrix errors = random_rows(seed, seed % 10, num_detectors, 2 + seed % 3);
        std::vector<bool> is_reachable(1 << num_detectors);
        is_reachable[0] = true;
        for (size_t error = 0; error < errors.size(); ++error)
            for (unsigned syndrome = 0; syndrome < is_reachable.size(); ++syndrome)
                if (is_reachable[syndrome])
                    is_reachable[syndrome ^ mask_of(errors[error])] = true;

        const util::csr_matrix rules = parity_rules(errors, num_detectors);
        for (unsigned syndrome = 0; syndrome < is_reachable.size(); ++syndrome) {
            bool is_broken = false;
            for (size_t rule = 0; rule < rules.size(); ++rule)
                is_broken |= std::popcount(syndrome & mask_of(rules[rule])) % 2 == 1;
            ASSERT_NE(is_broken, is_reachable[syndrome]) << "seed " << seed;
        }
    }
}

TEST(parity_rules, keep_the_whole_parity_of_a_component_too_large_to_eliminate) {
    constexpr uint32_t num_detectors = 5000;
    util::csr_matrix errors;
    for (uint32_t first = 0; first + 3 < num_detectors; ++first)
        errors.push_back(std::vector{first, first + 1, first + 2, first + 3});
    const util::csr_matrix rules = parity_rules(errors, num_detectors);
    ASSERT_EQ(rules.size(), 1);
    EXPECT_EQ(rules[0].size(), num_detectors);

    errors.push_back(std::vector<uint32_t>{0, 10, 20});
    EXPECT_EQ(parity_rules(errors, num_detectors).size(), 0);
}

} // namespace
} // namespace gr::qec::test
