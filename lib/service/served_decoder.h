#pragma once

#include "decode/api/decoder.h"
#include "gpu/host_memory.h"
#include "model/circuit/detector_matrix.h"
#include "ring/dispatch/dispatcher.h"
#include "service/calls.h"

namespace gr::qec::service {

/// CUDA-Q's names, and our "shared".
enum class dispatch { host, device_graph, shared };
/// Throws std::invalid_argument for any other word.
dispatch dispatch_named(const std::string& word);

struct decoder_setup {
    uint32_t id = 0;
    std::string name = "auto";
    parameter_map parameters;
    dispatch where = dispatch::host;
    /// With device_graph, decodes in a graph that the dispatcher fires, and not in its kernel.
    bool uses_scheduler = false;
    gpu::device* device = nullptr;
    /// What is enqueued: these, or the measurements of the model's circuit, or else the detectors.
    std::optional<detector_matrix> measurements;
    bool takes_circuit = false;
    /// The keys of its windows, if it has any.
    std::optional<parameter_map> windows;
    bool fails_on_give_up = false;
    bool checks_counter = false;
    /// Is told of each volume that a host thread decodes, unless in windows.
    std::function<void(const decoder_view&)> on_decode;
};

/// Throws std::invalid_argument if the setup contradicts itself or the model. It plans nothing.
void check_setup(const model& model, const decoder_setup& setup);
/// Throws std::invalid_argument if the decoder cannot be served with that dispatch.
void check_dispatch(const decode::decoder_type& kind, dispatch where);

/// A decoder and its state, behind the three calls.
class served_decoder {
public:
    /// Decodes an empty syndrome once. Throws std::invalid_argument for what it cannot serve.
    static std::shared_ptr<served_decoder> make(const model& model, decoder_setup setup);
    served_decoder(const served_decoder&) = delete;
    served_decoder& operator=(const served_decoder&) = delete;
    virtual ~served_decoder() = default;

    const decoder_setup& setup() const { return d_setup; }
    const decode::prepared& chosen() const { return d_decoder; }
    /// For people.
    std::string description() const;
    decoder_counts counts() const;

    /// Forgets the last run. `on_error` is told of a failure of the device under serve().
    void begin_run(gpu::error_handler on_error, std::function<void(const std::string&)> warn);
    /// Ends a long decode, which then fails.
    void stop() { d_stop.raise(); }

    /// Runs any of the three calls for a host thread, and for any number of them at once.
    void serve(ring::call& request);

    /// How a call runs on one of the decoder's own dispatchers. Empty if through serve().
    virtual ring::handler on_own_ring(uint32_t /*function*/) { return {}; }

protected:
    /// The state is in the memory of `home`.
    served_decoder(const model& model, decoder_setup setup, decode::prepared decoder,
                   gpu::device& state_device);

    /// One thread at a time.
    virtual void serve_locked(ring::call& request) = 0;

    /// As a run begins, for what a decoder keeps beyond its view.
    virtual void drop_shot() {}

    decoder_setup d_setup;
    const decode::prepared d_decoder;
    /// These two are in the description.
    std::string d_method = d_decoder.plan->method;
    std::string d_description_suffix;
    std::function<void(const std::string&)> d_warn;
    gpu::device& d_state_device;
    gpu::arena d_memory;
    decoder_view d_view{};

private:
    gpu::stop_flag d_stop;
    gpu::shared_region d_published_counts{sizeof(decoder_counts)};
    std::mutex d_mutex;
    gpu::error_handler d_on_error;
    bool d_has_failed = false;
};

std::shared_ptr<served_decoder> serve_from_host(const model& model, decoder_setup setup,
                                                const decode::prepared& decoder);
std::shared_ptr<served_decoder> serve_from_device(const model& model, decoder_setup setup,
                                                  const decode::prepared& decoder);
std::shared_ptr<served_decoder> serve_in_windows(const model& model, decoder_setup setup);

/// Row d lists the measurements whose parity is detector d. The highest ends the volume.
detector_matrix detector_matrix_from_rows(const std::vector<std::vector<uint32_t>>& rows);

} // namespace gr::qec::service
