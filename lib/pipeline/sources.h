// The sources of a pipeline's shots: files of detection events or of measurements, and samplers.

#pragma once

#include "pipeline/input_file.h"

#include <gnuradio/qec/model/model.h>

namespace gr::qec::pipeline {

/// Gives batches of shots, each as its detectors and, if they are known, its true observables.
///
/// Some sources read those as they are. The others read raw rows, which may have no bytes at all,
/// and make the shots from them on a device. One thread at a time may use a source.
class QEC_API shot_source {
public:
    virtual ~shot_source() = default;

    /// Reads up to `max_shots` shots, or their raw rows, into the host's memory. Returns their
    /// number, which is 0 at the end, or if `stop` ended a wait. Bad input throws
    /// std::invalid_argument, but only after the shots before it have been returned.
    virtual size_t read(const row_pair& to, size_t max_shots, const stop_check& stop) = 0;

    /// Puts the tables that make_shots() needs on that device.
    virtual void prepare(gpu::device& /*device*/) {}
    /// Enqueues the making of the shots of the last read(). All arrays are on the queue's device.
    virtual void make_shots(gpu::queue& /*queue*/, const row_pair& /*raw*/,
                            const row_pair& /*shots*/, size_t /*num_shots*/) {}

    /// The sizes of a shot's detectors and of its true observables. The second is 0 without those.
    row_sizes shot_sizes;
    /// The sizes of the raw rows, if the source makes its shots on a device.
    std::optional<row_sizes> raw_sizes;
};

/// A source of random shots. It gives none until select_shots() is called.
class QEC_API sampler : public shot_source {
public:
    /// Makes it give `num_shots` shots of that seed's sequence, from `first_shot` on.
    virtual void select_shots(uint64_t seed, uint64_t first_shot, uint64_t num_shots) = 0;
};

/// Gives the file's detection events, with any appended observables as the truth.
QEC_API std::shared_ptr<shot_source> event_source(std::shared_ptr<input_file> events);

/// Turns the circuit's measurements into detectors and observables, as `stim m2d` does. `sweep` is
/// null if the circuit has no sweep bits. The source ends with the shorter file.
QEC_API std::shared_ptr<shot_source> measurement_source(const circuit& source,
                                                        std::shared_ptr<input_file> measurements,
                                                        std::shared_ptr<input_file> sweep);

/// Samples the model on a device, and its circuit's disjoint channels exactly. It gives the shots
/// of the block model_sampler with `exact`. Throws what noise_of() does.
QEC_API std::shared_ptr<sampler> native_sampler(const model& source);

/// Samples the circuit with Stim, and gives the shots of the block circuit_sampler. Stim cannot
/// skip shots, so `first_shot` must be 0.
QEC_API std::shared_ptr<sampler> stim_circuit_sampler(const circuit& source);

} // namespace gr::qec::pipeline
