// Plans Relay-BP behind its predecoder. The predecoder quickly solves the easy shots, and Relay-BP
// decodes only those that it gives up on.

#include "decode/compose/predecoded_relay_bp.h"

#include "decode/bp/relay_bp.h"
#include "decode/compose/cascade.h"
#include "decode/compose/predecoded_device_decoder.h"
#include "decode/predecoder/predecoder.h"

namespace gr::qec::decode {
namespace {

/// Runs the cascade on batches, and joins the two stages into one device decoder for single shots.
class predecoded_plan final : public plan_with_device_decoder {
public:
    predecoded_plan(std::unique_ptr<predecoder::stage_plan> first, std::unique_ptr<plan> relay,
                    const batch_shape& shape, gpu::device& device)
        : d_first(*first), d_relay(*relay),
          d_cascade(make_cascade(
              {.first = std::move(first), .second = std::move(relay), .second_iterates = true},
              shape, device)) {
        method = d_relay.method + ", after " + d_first.method;
        num_workers = d_cascade->num_workers;
        batch_shots = d_cascade->batch_shots;
    }

    std::unique_ptr<worker> make_worker(size_t max_shots) const override {
        return d_cascade->make_worker(max_shots);
    }

    /// Only half precision has such a device decoder.
    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& one_shot) const override {
        std::unique_ptr<device_decoder_holder> holder = device_decoder_of(d_relay, one_shot);
        const auto* relay =
            holder ? std::any_cast<bp::half2_device_decoder>(&holder->decoder) : nullptr;
        if (relay == nullptr)
            return nullptr;
        holder->decoder = predecoded_device_decoder{*relay, d_first.tables()};
        return holder;
    }

private:
    /// The cascade owns both stages.
    const predecoder::stage_plan& d_first;
    const plan& d_relay;
    const std::unique_ptr<plan> d_cascade;
};

/// Plans Relay-BP, behind the predecoder if the parameter `predecoder` is set. It refuses that
/// parameter where the predecoder cannot be used.
std::unique_ptr<plan> make_predecoded_plan(const model& model, const parameter_set& parameters,
                                           const field_set& wanted, gpu::device& device) {
    const auto make_relay = relay_bp_type().make_plan_for_fields;
    if (!parameters.get<bool>("predecoder"))
        return make_relay(model, parameters, wanted, device);
    const tanner_graph graph = tanner_graph_of(model, parameters);
    const std::string obstacle =
        wanted.has("marginals") ? "it finds no marginals" : predecoder::refusal(graph);
    if (!obstacle.empty())
        parameters.refuse("predecoder", "cannot be used here: " + obstacle);
    std::unique_ptr<plan> relay = make_relay(model, parameters, wanted, device);
    // Relay-BP's slowest shots take as long as before, while the others go by more quickly. So more
    // must be in flight to keep a GPU busy.
    relay->batch_shots *= device.is_cuda() ? 2 : 1;
    return std::make_unique<predecoded_plan>(
        std::make_unique<predecoder::stage_plan>(graph, parameters, device), std::move(relay),
        batch_shape{model.num_detectors(), model.num_observables()}, device);
}

} // namespace

decoder_type predecoded_relay_bp_type() {
    decoder_type type = relay_bp_type();
    type.parameters.push_back({"predecoder", parameter_type::flag, false,
                               "Solve easy shots by bit flipping first, which is much quicker"});
    type.make_plan_for_fields = make_predecoded_plan;
    return type;
}

} // namespace gr::qec::decode
