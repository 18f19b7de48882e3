#include "util/null_space.h"

#include <boost/dynamic_bitset.hpp>

namespace gr::qec::util {

csr_matrix null_space(const csr_matrix& rows, size_t length) {
    // Starts from the unit vectors. Each row that some of them violate uses one up to mend the
    // rest. holders[bit] is the set of basis vectors that have that bit.
    using bitset = boost::dynamic_bitset<>;
    std::vector<bitset> holders(length, bitset(length));
    for (size_t bit = 0; bit < length; ++bit)
        holders[bit].set(bit);
    bitset violating(length);
    for (size_t row = 0; row < rows.size(); ++row) {
        violating.reset();
        for (const uint32_t bit : rows[row])
            violating ^= holders[bit];
        const size_t spent = violating.find_first();
        if (spent == bitset::npos)
            continue;
        for (bitset& held : holders)
            if (held[spent])
                held ^= violating;
    }

    std::vector<std::vector<uint32_t>> vectors(length);
    for (uint32_t bit = 0; bit < length; ++bit)
        for (size_t at = holders[bit].find_first(); at != bitset::npos;
             at = holders[bit].find_next(at))
            vectors[at].push_back(bit);
    csr_matrix basis;
    for (const std::vector<uint32_t>& ones : vectors)
        if (!ones.empty())
            basis.push_back(ones);
    return basis;
}

} // namespace gr::qec::util
