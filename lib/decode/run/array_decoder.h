#pragma once

#include "decode/run/multi_device_decoder.h"

#include <mutex>

namespace gr::qec::decode {

/// Decodes whole arrays without a flowgraph, with as many batches in flight as the plan asks for.
class QEC_API array_decoder {
public:
    array_decoder(const model& model, const std::string& name, const parameter_map& parameters,
                  const std::string& placement);
    ~array_decoder();

    const spread& chosen() const { return d_chosen; }

    /// `shots` points to the host's memory, or with `is_on_device` to the GPU of all its members.
    /// `tick` is called twenty times a second; if it throws, the work is dropped. Callers take
    /// turns.
    void decode(const batch& shots, bool is_on_device, const std::function<void()>& tick);

private:
    class lane;

    void run(const batch& shots, bool is_on_device, const std::function<void()>& tick);

    const spread d_chosen;
    std::timed_mutex d_turn;
    gpu::stop_flag d_stop;
    /// Made when first needed.
    std::vector<std::unique_ptr<lane>> d_lanes;
};

} // namespace gr::qec::decode
