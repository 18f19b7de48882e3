#pragma once

#include <gnuradio/qec/model/circuit.h>

#include <cstdint>
#include <vector>

namespace gr::qec {

/// Samples a circuit with Stim's frame simulator, on all cores. The shots depend on the circuit and
/// the seed, and not on the number of cores or on how many are asked for at a time.
class stim_sampler {
public:
    /// With `gives_measurements`, raw measurements take the place of the detectors.
    stim_sampler(circuit source, uint64_t seed, bool gives_measurements);

    /// Writes the next shots, at least one and at most `most`, and returns how many.
    /// `observables` may be null.
    size_t sample(uint8_t* detectors, uint8_t* observables, size_t most);

private:
    void refill(size_t wanted);

    circuit d_circuit;
    uint64_t d_seed;
    /// What the circuit measures without noise. Empty unless it gives measurements.
    std::vector<uint8_t> d_reference;
    size_t d_detector_bytes;
    size_t d_observable_bytes;
    size_t d_run_shots;
    uint64_t d_next_run = 0;

    std::vector<uint8_t> d_detectors;
    std::vector<uint8_t> d_observables;
    size_t d_num_held = 0;
    size_t d_num_given = 0;
};

} // namespace gr::qec
