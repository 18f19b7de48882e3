// Implements the four sources of a pipeline's shots: a file of detection events, files of raw
// measurements, the sampler of error models, and Stim's sampler of circuits.

#include "pipeline/sources.h"

#include "kernels/parity_map.h"
#include "model/circuit/detector_matrix.h"
#include "model/dem/model_data.h"
#include "model/sample/circuit_noise.h"
#include "model/sample/error_sampler.h"
#include "model/sample/stim_sampler.h"

#include <map>
#include <utility>

namespace gr::qec::pipeline {
namespace {

/// Returns the sizes of the detectors and the observables of a model's or a circuit's shots.
row_sizes shot_sizes_of(const auto& source) {
    return {util::item_bytes(source.num_detectors()), util::item_bytes(source.num_observables())};
}

/// Reads shots from a file that already holds their detection events.
class event_file final : public shot_source {
public:
    explicit event_file(std::shared_ptr<input_file> events) : d_events(std::move(events)) {
        shot_sizes = d_events->sizes();
    }

    size_t read(const row_pair& to, size_t max_shots, const stop_check& stop) override {
        return d_events->read(to, max_shots, stop);
    }

private:
    const std::shared_ptr<input_file> d_events;
};

/// Reads raw measurements and sweep bits from files, and converts them to shots on a device.
class measurement_files final : public shot_source {
public:
    measurement_files(const circuit& source, std::shared_ptr<input_file> measurements,
                      std::shared_ptr<input_file> sweep)
        : d_matrix(detector_matrix_of(source)), d_measurements(std::move(measurements)),
          d_sweep(std::move(sweep)) {
        shot_sizes = shot_sizes_of(source);
        raw_sizes = {d_measurements->sizes().first, d_sweep ? d_sweep->sizes().first : 0};
    }

    size_t read(const row_pair& to, size_t max_shots, const stop_check& stop) override {
        if (!d_sweep)
            return d_measurements->read({to.first}, max_shots, stop);
        d_sweep->read_ahead();
        const auto is_over = [&] { return stop() || d_sweep->ends_within(d_num_shots); };
        const size_t count = is_over() ? 0 : d_measurements->read({to.first}, max_shots, is_over);
        size_t num_paired = 0;
        while (num_paired < count && !stop() && !d_sweep->ends_within(d_num_shots)) {
            const size_t more =
                read_sweep(to.second + num_paired * raw_sizes->second, count - num_paired, stop);
            num_paired += more;
            d_num_shots += more;
        }
        if (num_paired == 0)
            d_sweep->rethrow_failure();
        return num_paired;
    }

    void prepare(gpu::device& device) override {
        const auto [maps, is_new] = d_maps.try_emplace(&device.whole());
        if (is_new)
            for (const parity_matrix& output : d_matrix.outputs)
                maps->second.emplace_back(device, output.rows, output.inverted_rows,
                                          d_matrix.num_measurements, d_matrix.num_sweep_bits);
    }

    void make_shots(gpu::queue& queue, const row_pair& raw, const row_pair& shots,
                    size_t num_shots) override {
        const std::vector<kernels::parity_map>& maps = d_maps.at(&queue.owner().whole());
        maps[0].enqueue(queue, {raw.first, raw.second, shots.first, num_shots});
        maps[1].enqueue(queue, {raw.first, raw.second, shots.second, num_shots});
    }

private:
    /// Takes a fault in the sweep bits for their end, so that the shots before it are decoded.
    size_t read_sweep(uint8_t* to, size_t max_shots, const stop_check& stop) {
        try {
            return d_sweep->read({to}, max_shots, stop);
        } catch (const std::invalid_argument&) {
            return 0;
        }
    }

    const detector_matrix d_matrix;
    const std::shared_ptr<input_file> d_measurements;
    const std::shared_ptr<input_file> d_sweep;
    /// The shots whose sweep bits have been read.
    uint64_t d_num_shots = 0;
    /// The maps to the detectors and to the observables, on each device.
    std::map<gpu::device*, std::vector<kernels::parity_map>> d_maps;
};

/// Samples an error model on a device. Its read() only numbers the batch's shots, since those
/// depend on nothing else.
class device_sampler final : public sampler {
public:
    explicit device_sampler(const model& source)
        : d_noise(noise_of(source)),
          d_errors(model_data::of(d_noise.independent).get_error_model()) {
        shot_sizes = shot_sizes_of(source);
        raw_sizes.emplace();
    }

    void select_shots(uint64_t seed, uint64_t first_shot, uint64_t num_shots) override {
        d_seed = seed;
        d_next_shot = first_shot;
        d_num_left = num_shots;
    }

    size_t read(const row_pair& /*to*/, size_t max_shots, const stop_check& /*stop*/) override {
        const size_t count = std::min<uint64_t>(max_shots, d_num_left);
        d_next_shot += count;
        d_num_left -= count;
        return count;
    }

    void prepare(gpu::device& device) override {
        d_samplers.try_emplace(&device.whole(), device, d_errors, d_noise.channels);
    }

    void make_shots(gpu::queue& queue, const row_pair& /*raw*/, const row_pair& shots,
                    size_t num_shots) override {
        d_samplers.at(&queue.owner().whole())
            .enqueue(queue, {.seed = d_seed,
                             .first_shot = d_next_shot - num_shots,
                             .num_shots = num_shots,
                             .detectors = shots.first,
                             .observables = shots.second});
    }

private:
    const circuit_noise d_noise;
    const error_model& d_errors;
    std::map<gpu::device*, error_sampler> d_samplers;
    uint64_t d_seed = 0;
    uint64_t d_next_shot = 0;
    uint64_t d_num_left = 0;
};

/// Samples a circuit on the host, with Stim's Pauli frame simulator.
class pauli_frame_sampler final : public sampler {
public:
    explicit pauli_frame_sampler(circuit source) : d_circuit(std::move(source)) {
        shot_sizes = shot_sizes_of(d_circuit);
    }

    void select_shots(uint64_t seed, uint64_t first_shot, uint64_t num_shots) override {
        if (first_shot != 0)
            throw std::invalid_argument("Stim's sampler cannot skip shots");
        d_sampler.emplace(d_circuit, seed, false);
        d_num_left = num_shots;
    }

    size_t read(const row_pair& to, size_t max_shots, const stop_check& /*stop*/) override {
        if (d_num_left == 0)
            return 0;
        const size_t count =
            d_sampler->sample(to.first, to.second, std::min<uint64_t>(max_shots, d_num_left));
        d_num_left -= count;
        return count;
    }

private:
    const circuit d_circuit;
    std::optional<stim_sampler> d_sampler;
    uint64_t d_num_left = 0;
};

} // namespace

std::shared_ptr<shot_source> event_source(std::shared_ptr<input_file> events) {
    return std::make_shared<event_file>(std::move(events));
}

std::shared_ptr<shot_source> measurement_source(const circuit& source,
                                                std::shared_ptr<input_file> measurements,
                                                std::shared_ptr<input_file> sweep) {
    return std::make_shared<measurement_files>(source, std::move(measurements), std::move(sweep));
}

std::shared_ptr<sampler> native_sampler(const model& source) {
    return std::make_shared<device_sampler>(source);
}

std::shared_ptr<sampler> stim_circuit_sampler(const circuit& source) {
    return std::make_shared<pauli_frame_sampler>(source);
}

} // namespace gr::qec::pipeline
