#include "blocks/common.h"
#include "blocks/unused_keys.h"
#include "decode/decoder.h"
#include "model/model_data.h"
#include "stream/gpu_calls.h"
#include "stream/log.h"

#include <gnuradio/qec/blocks/decoder.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gr::qec {
namespace {

/// The port of each result, or a number past the last port.
struct port_numbers {
    explicit port_numbers(const std::vector<std::string>& outputs)
        : observables(find(outputs, "observables")), status(find(outputs, "status")),
          weight(find(outputs, "weight")), iterations(find(outputs, "iterations")) {}

    static size_t find(const std::vector<std::string>& outputs, std::string_view name) {
        return std::ranges::find(outputs, name) - outputs.begin();
    }

    size_t observables, status, weight, iterations;
};

std::vector<int> output_sizes(const model& model, const std::vector<std::string>& outputs) {
    std::map<std::string, int> unused{{"observables", port_size(model.num_observables())},
                                      {"status", sizeof(shot_status)},
                                      {"weight", sizeof(double)},
                                      {"iterations", sizeof(uint32_t)}};
    std::vector<int> sizes;
    for (const std::string& name : outputs)
        if (const auto port = unused.extract(name))
            sizes.push_back(port.mapped());
    if (sizes.empty() || sizes.size() != outputs.size())
        throw std::invalid_argument(
            fmt::format("outputs must be some of observables, status, weight and iterations, each "
                        "once, not [{}]",
                        fmt::join(outputs, ", ")));
    return sizes;
}

/// On the host, an iterative decoder's slowest shot takes seconds. The ring must hold the shots
/// that the other threads decode meanwhile, which the default one is too small for.
size_t ring_bytes_for(const model& model, const decode::prepared& chosen, size_t asked) {
    constexpr size_t shots_by_default = 1 << 15;
    constexpr size_t most_shots = 1 << 19;
    constexpr size_t most_bytes = 64 << 20;
    const size_t in_flight = chosen.plan->num_workers * chosen.plan->batch_shots;
    if (asked != 0 || chosen.device->is_cuda() || !chosen.kind->counts_iterations ||
        in_flight <= shots_by_default)
        return asked;
    return std::min(std::min(in_flight, most_shots) * model.detector_bytes(), most_bytes);
}

class decoder_impl final : public decoder, public gpu_sync_block {
public:
    decoder_impl(const model& model, const decode::prepared& chosen, const std::vector<int>& sizes,
                 const decoder_options& options)
        : gr::block("decoder", listed_ports({port_size(model.num_detectors())}, 1),
                    listed_ports(sizes, static_cast<int>(sizes.size()))),
          gpu_sync_block(
              {chosen.device->name(), ring_bytes_for(model, chosen, options.stream.ring_bytes)},
              chosen.plan->num_workers),
          d_origin(model_data::of(model).origin), d_chosen(chosen), d_ports(options.outputs) {
        set_max_noutput_items(
            static_cast<int>(std::min<size_t>(chosen.plan->batch_shots, max_noutput_items())));
    }

    std::string decoder_name() const override { return d_chosen.kind->name; }
    std::string method() const override { return d_chosen.plan->method; }

private:
    void acquire() override {
        claim_file(*this, d_origin);
        d_stop = stream::gpu_calls::of(*this).make_stop_flag();
        while (d_workers.size() < d_chosen.plan->num_workers)
            d_workers.push_back(d_chosen.plan->make_worker(d_chosen.plan->batch_shots));
    }

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        decode::worker& worker = *d_workers[queue_index()];
        const size_t num_shots = std::min<size_t>(num_items, worker.most_shots());
        worker.enqueue(
            queue(), {.num_shots = num_shots,
                      .detectors = static_cast<const uint8_t*>(inputs[0]),
                      .observables = optional_output(outputs, d_ports.observables),
                      .status = optional_output(outputs, d_ports.status),
                      .weight = reinterpret_cast<double*>(optional_output(outputs, d_ports.weight)),
                      .iterations =
                          reinterpret_cast<uint32_t*>(optional_output(outputs, d_ports.iterations)),
                      .stop = d_stop});
        return static_cast<int>(num_shots);
    }

    std::optional<file_identity> d_origin;
    decode::prepared d_chosen;
    port_numbers d_ports;
    gpu::stop_view d_stop{};
    std::vector<std::unique_ptr<decode::worker>> d_workers;
};

} // namespace

decoder::sptr decoder::make(const model& model, const decoder_options& options) {
    const std::vector<int> sizes = output_sizes(model, options.outputs);
    const decode::prepared chosen = decode::prepare(options.name, model, options.parameters,
                                                    stream::open_device(options.stream.device));
    if (!chosen.kind->counts_iterations && std::ranges::count(options.outputs, "iterations") > 0)
        throw std::invalid_argument(chosen.kind->name + " has no iterations to output");
    warn_of_unused_keys(*chosen.kind, options.parameters);
    stream::log("qec", spdlog::level::info,
                fmt::format("decoding with {} on {}: {}", chosen.kind->name, chosen.device->name(),
                            chosen.plan->method));
    return gnuradio::make_block_sptr<decoder_impl>(model, chosen, sizes, options);
}

} // namespace gr::qec
