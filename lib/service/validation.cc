// This file applies the checks that the decoder, window_decoder and decoder_handler blocks make, as
// far as that is possible with no device and no plan.

#include "service/validation.h"

#include "decode/api/model_parameters.h"
#include "decode/registry.h"
#include "gpu/placement.h"
#include "service/window_keys.h"

#include <set>

namespace gr::qec::service {
namespace {

/// Returns whether Stim finds the model's errors in about half a second or less.
bool is_quick_to_analyse(const model& model) { return model.num_detectors() <= 10'000; }

/// Returns the decoders that the use's name may stand for. "auto" depends on the device, which may
/// be left open, and on whether the model is matchable, which is not known for a large one.
/// `on_gpu` holds the possible answers to whether the device is a GPU.
std::vector<const decode::decoder_type*> candidates_for(const model& model, const decoder_use& use,
                                                        const std::set<bool>& on_gpu) {
    const std::vector models = is_quick_to_analyse(model)
                                   ? std::vector{model}
                                   : std::vector{model::from_dem_text("error(0.1) D0"),
                                                 model::from_dem_text("error(0.1) D0 D1 D2")};
    std::vector<const decode::decoder_type*> candidates;
    for (const bool is_on_gpu : on_gpu)
        for (const qec::model& possible : models)
            if (const auto* kind =
                    decode::choose_decoder(use.name, possible, use.parameters, is_on_gpu,
                                           decode::with_outputs(use.outputs))
                        .kind;
                std::ranges::count(candidates, kind) == 0)
                candidates.push_back(kind);
    return candidates;
}

/// Throws std::invalid_argument unless this one decoder fits the use.
void check_candidate(const decode::decoder_type& kind, const model& model, const decoder_use& use,
                     bool may_be_on_gpu) {
    const decode::parameter_set parameters(kind.name, kind.parameters, use.parameters);
    if (is_quick_to_analyse(model))
        decode::check_accepts_model(kind, model);
    if (parameters.has(decode::basis_key) && (is_quick_to_analyse(model) || !model.circuit()))
        model.one_basis(parameters.get<std::string>(decode::basis_key));
    if (kind.check_parameters != nullptr)
        kind.check_parameters(parameters, may_be_on_gpu);
    decode::check_offers(kind, decode::with_outputs(use.outputs));
    if (is_quick_to_analyse(model))
        decode::check_offers_for_model(kind, model, decode::with_outputs(use.outputs));
    if (use.rounds)
        decode::windows::check_window_parameters(kind, parameters);
    if (use.served)
        check_dispatch(kind, use.served->dispatch_mode);
}

} // namespace

void check_decoder_use(const model& model, decoder_use use) {
    const std::vector<std::string> members = gpu::member_names(use.device);
    const bool may_be_on_gpu = std::ranges::count(members, "host") == 0;
    std::set<bool> on_gpu{may_be_on_gpu};
    if (std::ranges::count(members, "auto") > 0)
        on_gpu = {false, true};

    std::string why_not_periodic;
    if (use.served) {
        decoder_setup& setup = *use.served;
        setup.name = use.name;
        setup.parameters = use.parameters;
        check_setup(model, setup);
        on_gpu = {setup.dispatch_mode != dispatch::host};
        if (has_windows(setup)) {
            const decode::windows::request windows = windows_of(model, setup).request;
            use.name = windows.name;
            use.parameters = windows.parameters;
            use.rounds = windows.rounds;
            why_not_periodic = windows.why_not_periodic();
        }
    }
    if (use.rounds)
        check_round_options(model, *use.rounds, why_not_periodic);

    // The use is accepted if any candidate accepts it.
    std::string refusals;
    for (const decode::decoder_type* kind : candidates_for(model, use, on_gpu)) {
        try {
            return check_candidate(*kind, model, use, may_be_on_gpu);
        } catch (const std::invalid_argument& refusal) {
            refusals += (refusals.empty() ? "" : "\n") + std::string(refusal.what());
        }
    }
    throw std::invalid_argument(refusals);
}

} // namespace gr::qec::service
