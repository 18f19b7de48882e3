#include "blocks/common.h"
#include "blocks/unused_keys.h"
#include "decode/run/load_balancer.h"
#include "decode/run/multi_device_decoder.h"
#include "model/dem/model_data.h"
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
size_t ring_bytes_for(const model& model, const decode::spread& chosen, size_t asked) {
    constexpr size_t shots_by_default = 1 << 15;
    constexpr size_t most_shots = 1 << 19;
    constexpr size_t most_bytes = 64 << 20;
    size_t in_flight = 0;
    for (size_t lane = 0; lane < chosen.num_lanes(); ++lane)
        in_flight += chosen.capacity_of(lane, false);
    if (asked != 0 || chosen.home().is_cuda() || !chosen.kind().counts_iterations ||
        in_flight <= shots_by_default)
        return asked;
    return std::min(std::min(in_flight, most_shots) * model.detector_bytes(), most_bytes);
}

/// A multiprocessor does the work of several cores.
std::vector<double> guessed_speeds(const decode::spread& chosen) {
    std::vector<double> speeds;
    for (const decode::prepared& member : chosen.members())
        speeds.push_back(member.device->properties().num_processors *
                         (member.device->is_cuda() ? 4.0 : 1.0));
    return speeds;
}

class decoder_impl final : public decoder, public gpu_sync_block {
public:
    decoder_impl(const model& model, const decode::spread& chosen, const std::vector<int>& sizes,
                 const decoder_options& options)
        : gr::block("decoder", listed_ports({port_size(model.num_detectors())}, 1),
                    listed_ports(sizes, static_cast<int>(sizes.size()))),
          gpu_sync_block(
              {chosen.home().name(), ring_bytes_for(model, chosen, options.stream.ring_bytes)}),
          d_origin(model_data::of(model).origin), d_chosen(chosen), d_ports(options.outputs),
          d_num_given(chosen.members().size()) {
        std::vector<stream::place> places;
        size_t most_shots = 0;
        for (size_t index = 0; index < chosen.num_lanes(); ++index) {
            const decode::prepared& member = chosen.member_of(index);
            const bool is_staged = !chosen.is_at_home(member);
            places.push_back(is_staged ? &chosen.home() : member.device);
            d_lanes.push_back({is_staged, chosen.capacity_of(index, is_staged)});
            most_shots = std::max(most_shots, d_lanes.back().capacity);
        }
        stream::gpu_calls::of(*this).place_queues(std::move(places));
        set_max_noutput_items(static_cast<int>(std::min<size_t>(most_shots, max_noutput_items())));
    }

    std::string device() const override { return d_chosen.placement(); }
    std::string decoder_name() const override { return d_chosen.kind().name; }
    std::string method() const override { return d_chosen.method(); }
    uint64_t shots_sent_to_cpu() const override { return d_chosen.num_sent_to_cpu(); }
    std::vector<uint64_t> shots_by_member() const override {
        return {d_num_given.begin(), d_num_given.end()};
    }

private:
    struct lane {
        bool is_staged;
        size_t capacity;
        std::unique_ptr<decode::worker> worker;
        gpu::stop_view stop;
    };

    void acquire() override {
        claim_file(*this, d_origin);
        gpu::stop_flag& stop = stream::gpu_calls::of(*this).make_stop_flag();
        for (size_t index = 0; index < d_lanes.size(); ++index) {
            lane& each = d_lanes[index];
            const decode::prepared& member = d_chosen.member_of(index);
            each.stop = stop.view_for(*member.device);
            if (!each.worker)
                each.worker = each.is_staged
                                  ? decode::make_staged_worker(*member.plan, *member.device,
                                                               d_chosen.sizes(), each.capacity)
                                  : member.plan->make_worker(each.capacity);
        }
        std::fill(d_num_given.begin(), d_num_given.end(), 0);
        if (d_num_given.size() > 1)
            d_shares.emplace(guessed_speeds(d_chosen));
    }

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const lane& own = d_lanes[queue_index()];
        const size_t member = queue_index() % d_num_given.size();
        const size_t offered = d_shares ? d_shares->of(member, num_items) : num_items;
        const size_t num_shots = std::min({offered, own.capacity, own.worker->most_shots()});
        own.worker->enqueue(
            queue(), {.num_shots = num_shots,
                      .detectors = static_cast<const uint8_t*>(inputs[0]),
                      .observables = optional_output(outputs, d_ports.observables),
                      .status = optional_output(outputs, d_ports.status),
                      .weight = reinterpret_cast<double*>(optional_output(outputs, d_ports.weight)),
                      .iterations =
                          reinterpret_cast<uint32_t*>(optional_output(outputs, d_ports.iterations)),
                      .stop = own.stop});
        if (d_shares)
            d_shares->add(member, queue().record());
        d_num_given[member] += num_shots;
        return static_cast<int>(num_shots);
    }

    std::optional<file_identity> d_origin;
    const decode::spread d_chosen;
    port_numbers d_ports;
    std::vector<lane> d_lanes;
    std::optional<decode::shares> d_shares;
    std::vector<std::atomic<uint64_t>> d_num_given;
};

} // namespace

decoder::sptr decoder::make(const model& model, const decoder_options& options) {
    const std::vector<int> sizes = output_sizes(model, options.outputs);
    const decode::spread chosen(options.name, model, options.parameters,
                                stream::open_members(options.stream.device));
    const decode::factory& kind = chosen.kind();
    if (!kind.counts_iterations && std::ranges::count(options.outputs, "iterations") > 0)
        throw std::invalid_argument(kind.name + " has no iterations to output");
    warn_of_unused_keys(kind, options.parameters);
    stream::log(
        "qec", spdlog::level::info,
        fmt::format("decoding with {} on {}: {}", kind.name, chosen.placement(), chosen.method()));
    return gnuradio::make_block_sptr<decoder_impl>(model, chosen, sizes, options);
}

} // namespace gr::qec
