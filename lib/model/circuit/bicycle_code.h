// Memory circuits for the bivariate bicycle codes of Bravyi et al., "High-threshold and
// low-overhead fault-tolerant quantum memory" (2024).

#pragma once

#include <stim/circuit/circuit.h>

#include <array>

namespace gr::qec {

/// A bivariate bicycle code on a torus of `width` by `height`. Its check matrices are Hx = [A | B]
/// and Hz = [B^T | A^T], where A and B are sums of three monomials in the cyclic shifts x and y.
struct bicycle_code {
    /// The exponents of x and y in one term of A or B.
    struct monomial {
        unsigned x;
        unsigned y;
    };
    unsigned width;
    unsigned height;
    std::array<monomial, 3> a;
    std::array<monomial, 3> b;
    /// The code's published distance, which is not computed or checked here.
    unsigned distance;
};

/// Returns a memory experiment of at least one round in basis 'X' or 'Z'. It uses the paper's
/// depth-8 syndrome cycle and its uniform noise of strength `p`. The final readout of the data
/// qubits is perfect, as in IBM's circuits.
stim::Circuit bicycle_memory(const bicycle_code& code, unsigned rounds, double p, char basis);

} // namespace gr::qec
