#pragma once

#include <stim/circuit/circuit.h>

#include <array>

namespace gr::qec {

/// A bivariate-bicycle code: Hx = [A | B] and Hz = [B' | A'] on a width x height torus.
struct bicycle_code {
    struct monomial {
        unsigned x;
        unsigned y;
    };
    unsigned width;
    unsigned height;
    std::array<monomial, 3> a;
    std::array<monomial, 3> b;
    unsigned distance;
};

/// A memory experiment in basis 'X' or 'Z', with the depth-8 syndrome cycle of Bravyi et al. and
/// their uniform noise. The last readout of the data qubits is perfect, as in IBM's circuits.
stim::Circuit bicycle_memory(const bicycle_code& code, unsigned rounds, double p, char basis);

} // namespace gr::qec
