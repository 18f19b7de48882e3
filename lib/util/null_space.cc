// Computes the null space of a binary matrix by Gaussian elimination over GF(2).
//
// The basis starts as the unit vectors. For each row, one of the basis vectors that have odd
// overlap with it is the pivot. The pivot is added to all of those vectors, which gives them even
// overlap and turns the pivot itself to zero. So after each row, the vectors that are not zero are
// a basis of the null space of the rows so far.

#include "util/null_space.h"

#include <boost/dynamic_bitset.hpp>

namespace gr::qec::util {

csr_matrix null_space(const csr_matrix& rows, size_t length) {
    // The basis is stored transposed: vectors_with[bit] is the set of vectors that have that bit.
    using bitset = boost::dynamic_bitset<>;
    std::vector<bitset> vectors_with(length, bitset(length));
    for (size_t bit = 0; bit < length; ++bit)
        vectors_with[bit].set(bit);
    bitset violating(length);
    for (size_t row = 0; row < rows.size(); ++row) {
        violating.reset();
        for (const uint32_t bit : rows[row])
            violating ^= vectors_with[bit];
        const size_t pivot = violating.find_first();
        if (pivot == bitset::npos)
            continue;
        for (bitset& with_bit : vectors_with)
            if (with_bit[pivot])
                with_bit ^= violating;
    }

    std::vector<std::vector<uint32_t>> vectors(length);
    for (uint32_t bit = 0; bit < length; ++bit)
        for (size_t index = vectors_with[bit].find_first(); index != bitset::npos;
             index = vectors_with[bit].find_next(index))
            vectors[index].push_back(bit);
    csr_matrix basis;
    for (const std::vector<uint32_t>& ones : vectors)
        if (!ones.empty())
            basis.push_back(ones);
    return basis;
}

} // namespace gr::qec::util
