// Samples shots from a circuit on the host, with Stim's Pauli frame simulator.

#pragma once

#include <gnuradio/qec/model/circuit.h>

#include <cstdint>
#include <vector>

namespace gr::qec {

/// Samples a circuit on all CPU cores. The shots depend on the circuit and the seed, and not on the
/// number of cores or on how many shots are asked for at a time.
class stim_sampler {
public:
    /// With `gives_measurements`, sample() writes raw measurements instead of detectors, and no
    /// observable is ever set. That throws std::invalid_argument if the circuit has too many qubits
    /// for the noiseless reference run.
    stim_sampler(circuit source, uint64_t seed, bool gives_measurements);

    /// Writes the next shots as packed stream items, and returns their number, which is from 1 to
    /// `max_shots`. `observables` may be null.
    size_t sample(uint8_t* detectors, uint8_t* observables, size_t max_shots);

    /// Skips the random numbers that `earlier` has used, so that this sampler can take its place.
    void continue_after(const stim_sampler& earlier) { d_next_run = earlier.d_next_run; }

private:
    /// Replaces the buffered shots with those of enough new runs of the simulator for
    /// `num_requested` shots, or of as many runs as one call may take.
    void refill(size_t num_requested);

    circuit d_circuit;
    uint64_t d_seed;
    /// The measurements of a noiseless run, as a packed row. It is empty when sampling detectors.
    std::vector<uint8_t> d_reference;
    size_t d_detector_bytes;
    size_t d_observable_bytes;
    /// The number of shots that one run of the simulator makes.
    size_t d_shots_per_run;
    const size_t d_num_threads;
    /// The number of the next run, from which that run's seed is derived.
    uint64_t d_next_run = 0;

    /// These buffer d_num_buffered shots, of which sample() has returned the first d_num_returned.
    std::vector<uint8_t> d_detectors;
    std::vector<uint8_t> d_observables;
    size_t d_num_buffered = 0;
    size_t d_num_returned = 0;
};

} // namespace gr::qec
