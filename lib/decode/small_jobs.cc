// Compares a decoder's own estimate of its time on the host with the time to start a GPU.

#include "decode/small_jobs.h"

#include "decode/common/host_threads.h"
#include "gpu/placement.h"
#include "model/dem/model_data.h"

namespace gr::qec::decode {

std::optional<std::pair<std::string, std::string>>
host_decoder_for_small_job(const std::string& name, const model& model,
                           const parameter_map& parameters, const field_set& wanted,
                           uint64_t num_shots) {
    // Starting CUDA takes at least this long, and often twice as long.
    constexpr double gpu_start_seconds = 0.4;
    if (!gpu::has_cuda_driver())
        return std::nullopt;
    const decoder_choice choice = choose_decoder(name, model, parameters, true, wanted);
    const decoder_type& kind = *choice.kind;
    if (kind.host_seconds_per_shot == nullptr)
        return std::nullopt;
    const parameter_set checked(kind.name, kind.parameters, choice.parameters);
    const double seconds =
        static_cast<double>(num_shots) *
        kind.host_seconds_per_shot(model_data::of(model).get_error_model(), checked);
    if (!(seconds <= gpu_start_seconds * static_cast<double>(num_threads(checked))))
        return std::nullopt;
    // On the host, "auto" may stand for another decoder, which breaks ties in another way.
    if (choose_decoder(name, model, parameters, false, wanted).kind != &kind)
        return std::pair(kind.name, choice.reason);
    return std::pair(name, "");
}

} // namespace gr::qec::decode
