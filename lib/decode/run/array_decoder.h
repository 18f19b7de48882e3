#pragma once

// The decoder behind Python's qec.Decoder.

#include "decode/run/bad_prior_report.h"
#include "decode/run/host_arrays.h"
#include "decode/run/multi_device_decoder.h"

#include <mutex>

namespace gr::qec::decode {

/// Decodes whole arrays without a flowgraph, with as many batches in flight as the plan asks for.
class QEC_API array_decoder {
public:
    /// Plans the decoder `name`, with the outputs `wanted`, on the device or mesh `placement`.
    array_decoder(const model& model, const std::string& name, const parameter_map& parameters,
                  const std::string& placement, const field_set& wanted);
    ~array_decoder();

    const multi_device_decoder& decoder() const { return d_decoder; }

    /// Where a caller's arrays are, and how its detectors are stored.
    enum class array_form {
        /// In the host's memory, laid out as `batch` describes.
        host,
        /// Likewise, but with a byte for each detector, of which there is at least one.
        host_unpacked,
        /// On the GPU of all the decoder's members.
        device
    };

    /// Returns when the results are in the batch's arrays. `tick` is called twenty times a second,
    /// and if it throws, the work is dropped. Concurrent callers take turns. Throws
    /// std::invalid_argument if a prior is not from 0 to 1, or if detectors in the host's memory
    /// have stray bits.
    void decode(const batch& shots, array_form form, const std::function<void()>& tick);

private:
    class batch_runner;

    /// Does the work of decode(), with the mutex held. If it throws, slices may still be in flight.
    void run(const batch& shots, array_form form, const std::function<void()>& tick);

    const multi_device_decoder d_decoder;
    /// It is held for the whole of a call to decode().
    std::timed_mutex d_mutex;
    /// It is raised to abandon the slices in flight after an exception.
    gpu::stop_flag d_stop;
    bad_prior_report d_bad_priors;
    host_array_copier d_copier;
    /// There is one for each batch in flight, which is made when it is first needed.
    std::vector<std::unique_ptr<batch_runner>> d_runners;
};

} // namespace gr::qec::decode
