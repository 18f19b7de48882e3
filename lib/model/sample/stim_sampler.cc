// Implements stim_sampler, which samples a circuit with Stim's Pauli frame simulator. Shots are
// made in runs of a fixed size, each seeded by its own number, so that the runs can go in parallel
// and still give the same shots on any number of threads.

#include "model/sample/stim_sampler.h"

#include "model/circuit/circuit_data.h"
#include "model/limits.h"
#include "util/bits.h"
#include "util/random.h"
#include "util/resource_limits.h"
#include "util/thread_pool.h"

#include <stim/simulators/frame_simulator.h>
#include <stim/simulators/tableau_simulator.h>

#include <cstring>

namespace gr::qec {
namespace {

constexpr size_t word_bits = stim::MAX_BITWORD_WIDTH;

/// Returns the number of shots that one run of the simulator makes. Large circuits take short runs,
/// to bound memory.
size_t shots_per_run(const circuit& source) { return source.num_detectors() < 50'000 ? 1024 : 256; }

/// Returns the most runs that one refill gives each CPU core. More runs at a time cost fewer thread
/// starts, but make a call, and so a stop, take longer.
size_t runs_per_core(const circuit& source) { return source.num_detectors() < 5'000 ? 8 : 1; }

/// Returns the number of runs that may go on at once. Each holds its results three times over.
size_t num_parallel_runs(const circuit& source) {
    const circuit_data& data = circuit_data::of(source);
    const size_t bits_per_shot =
        3 * std::max(data.stats.num_detectors, data.stats.num_measurements) +
        2 * size_t{data.stats.num_qubits};
    return util::threads_that_fit(util::num_cores(),
                                  static_cast<double>(bits_per_shot * shots_per_run(source)) / 8,
                                  "sampling " + data.name);
}

/// Transposes Stim's table, which has a row for each bit, into a packed item for each shot.
void store_shots(const stim::simd_bit_table<word_bits>& by_bit, size_t num_bits, size_t num_shots,
                 uint8_t* items) {
    if (num_bits == 0)
        return;
    const stim::simd_bit_table<word_bits> by_shot = by_bit.transposed();
    const size_t bytes = util::packed_bytes(num_bits);
    for (size_t shot = 0; shot < num_shots; ++shot)
        std::memcpy(items + shot * bytes, by_shot[shot].u8, bytes);
}

/// Returns the measurements of one noiseless run as a packed row. The simulator gives only each
/// shot's flips relative to these. Throws std::invalid_argument for too many qubits.
std::vector<uint8_t> reference_of(const circuit& source) {
    const circuit_data& data = circuit_data::of(source);
    check_tableau_size(data.stats.num_qubits, data.name);
    const auto bits = stim::TableauSimulator<word_bits>::reference_sample_circuit(data.stim);
    std::vector<uint8_t> packed(util::item_bytes(source.num_measurements()));
    std::copy_n(bits.u8, util::packed_bytes(source.num_measurements()), packed.begin());
    return packed;
}

} // namespace

stim_sampler::stim_sampler(circuit source, uint64_t seed, bool gives_measurements)
    : d_circuit(std::move(source)), d_seed(seed),
      d_reference(gives_measurements ? reference_of(d_circuit) : std::vector<uint8_t>()),
      d_detector_bytes(gives_measurements ? d_reference.size()
                                          : util::item_bytes(d_circuit.num_detectors())),
      d_observable_bytes(util::item_bytes(d_circuit.num_observables())),
      d_shots_per_run(shots_per_run(d_circuit)), d_num_threads(num_parallel_runs(d_circuit)) {}

size_t stim_sampler::sample(uint8_t* detectors, uint8_t* observables, size_t max_shots) {
    if (d_num_returned == d_num_buffered)
        refill(max_shots);
    const size_t count = std::min(max_shots, d_num_buffered - d_num_returned);
    std::memcpy(detectors, &d_detectors[d_num_returned * d_detector_bytes],
                count * d_detector_bytes);
    if (observables != nullptr)
        std::memcpy(observables, &d_observables[d_num_returned * d_observable_bytes],
                    count * d_observable_bytes);
    d_num_returned += count;
    return count;
}

void stim_sampler::refill(size_t num_requested) {
    const circuit_data& data = circuit_data::of(d_circuit);
    // After the first run, a caller that asks for few shots at a time keeps every core busy too.
    const size_t num_runs =
        std::clamp(util::ceil_div(num_requested, d_shots_per_run),
                   d_next_run == 0 ? 1 : d_num_threads, d_num_threads * runs_per_core(d_circuit));
    d_num_buffered = num_runs * d_shots_per_run;
    d_num_returned = 0;
    d_detectors.resize(d_num_buffered * d_detector_bytes);
    d_observables.resize(d_num_buffered * d_observable_bytes);
    util::parallel_for(num_runs, 1, d_num_threads, [&](size_t, size_t run) {
        using mode = stim::FrameSimulatorMode;
        stim::FrameSimulator<word_bits> simulator(
            data.stats,
            d_reference.empty() ? mode::STORE_DETECTIONS_TO_MEMORY
                                : mode::STORE_MEASUREMENTS_TO_MEMORY,
            d_shots_per_run,
            std::mt19937_64(util::random_bits(d_seed, d_next_run + run, 0, 0).first));
        simulator.reset_all();
        simulator.do_circuit(data.stim);
        const size_t first = run * d_shots_per_run;
        if (!d_reference.empty()) {
            uint8_t* shots = &d_detectors[first * d_detector_bytes];
            store_shots(simulator.m_record.storage, data.stats.num_measurements, d_shots_per_run,
                        shots);
            for (size_t shot = 0; shot < d_shots_per_run; ++shot)
                for (const uint8_t byte : d_reference)
                    *shots++ ^= byte;
            return;
        }
        store_shots(simulator.det_record.storage, data.stats.num_detectors, d_shots_per_run,
                    &d_detectors[first * d_detector_bytes]);
        store_shots(simulator.obs_record, data.stats.num_observables, d_shots_per_run,
                    &d_observables[first * d_observable_bytes]);
    });
    d_next_run += num_runs;
}

} // namespace gr::qec
