// The parameters and the plan of the decoder `matching`. The algorithm itself is in blossom.h.

#include "decode/matching/matching.h"

#include "decode/api/model_parameters.h"
#include "decode/common/host_threads.h"
#include "decode/matching/boundary_sides.h"
#include "decode/matching/device_decoder.h"
#include "decode/matching/workers.h"
#include "decode/pymatching/graph.h"
#include "model/dem/basis_split.h"

#include <fmt/format.h>

namespace gr::qec::decode {
namespace matching {
namespace {

/// The largest value that the parameter `most_fired` may be given.
constexpr int64_t max_capacity = 4096;

/// Returns the matcher's options for those parameters, and for the outputs that are `wanted`.
matcher_options options_of(const parameter_set& parameters, const field_set& wanted) {
    return {.is_correlated = has_correlations(parameters),
            .max_table_bytes = static_cast<size_t>(parameters.get<int64_t>("table_bytes")),
            .table_capacity = parameters.find<int64_t>("most_fired"),
            .num_threads = num_threads(parameters),
            .finds_gap = wanted.has("gap"),
            .rule = merge_rule_of(parameters)};
}

/// Returns the tables, unless their table search needs more shared memory than the GPU has.
const matching_tables& fitting_shared_memory(const matching_tables& tables,
                                             const parameter_set& parameters,
                                             const gpu::device& device) {
    const shot_matcher& matcher = tables.view();
    if (device.is_cuda() && matcher.table_capacity > 0 &&
        table_scratch_bytes(matcher) > device.properties().shared_bytes)
        parameters.refuse("most_fired",
                          fmt::format("of {} needs {} bytes of shared memory, but {} has {}",
                                      matcher.table_capacity, table_scratch_bytes(matcher),
                                      device.name(), device.properties().shared_bytes));
    return tables;
}

/// Holds the graph's tables, and makes the workers.
class matching_plan final : public plan_with_device_decoder {
public:
    matching_plan(const error_model& model, const parameter_set& parameters,
                  const field_set& wanted, gpu::device& device)
        : d_device(device), d_tables(model, matching_edges(model, parameters),
                                     options_of(parameters, wanted), device),
          d_workers(fitting_shared_memory(d_tables, parameters, device), num_threads(parameters),
                    device) {
        const shot_matcher& matcher = d_tables.view();
        method = matcher.is_correlated() ? "correlated, with blossoms on " : "blossoms on ";
        if (matcher.table_capacity > 0)
            method += fmt::format("{} MiB of paths up to {} detection events, and ",
                                  util::ceil_div(d_tables.table_bytes(), size_t{1} << 20),
                                  matcher.table_capacity);
        method += "a local search";
        batch_shots = d_workers.batch_shots();
        num_workers = device.is_cuda() ? d_workers.num_gpu_workers() : num_host_workers(parameters);
    }

    std::unique_ptr<worker> make_worker(size_t max_shots) const override {
        return d_workers.make_worker(max_shots);
    }

    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& /*one_shot*/) const override {
        auto holder = std::make_unique<device_decoder_holder>(d_device);
        holder->decoder = matching::make_device_decoder(d_tables.view(), d_tables.full_layout(),
                                                        d_device, holder->memory);
        return holder;
    }

private:
    gpu::device& d_device;
    const matching_tables d_tables;
    const worker_plan d_workers;
};

/// Prepares the decoder for a model on a device. Correlated matching first gives each error one
/// component for each basis.
std::unique_ptr<plan> make_matching_plan(const model& model, const parameter_set& parameters,
                                         const field_set& wanted, gpu::device& device) {
    std::optional<error_model> reweighted;
    const error_model& errors = model_to_match(model, parameters, reweighted);
    if (has_correlations(parameters))
        return std::make_unique<matching_plan>(split_by_basis(errors), parameters, wanted, device);
    return std::make_unique<matching_plan>(errors, parameters, wanted, device);
}

} // namespace
} // namespace matching

decoder_type matching_type() {
    decoder_type type{{.name = "matching",
                       .summary = "Exact minimum-weight perfect matching, on the GPU or the CPU",
                       .parameters = {correlations_parameter(),
                                      {"most_fired", parameter_type::integer, std::nullopt,
                                       "A shot with more detection events skips the distance table",
                                       0, matching::max_capacity},
                                      {"table_bytes", parameter_type::integer, int64_t{128} << 20,
                                       "Most memory for the distance table", 0, int64_t{32} << 30},
                                      error_rates_parameter(),
                                      merge_strategy_parameter(),
                                      threads_parameter()},
                       .runs_on_cuda = true,
                       .is_quick_on_host = true,
                       .never_gives_up = true,
                       .chooses_parts = true,
                       .refusal = why_not_matchable,
                       .extra_outputs = {"gap"}}};
    type.make_plan_for_fields = matching::make_matching_plan;
    type.why_no_gap = matching::why_matching_has_no_gap;
    type.uses_correlations = has_correlations;
    type.host_seconds_per_shot = [](const error_model& model, const parameter_set& parameters) {
        const double seconds_per_event = has_correlations(parameters) ? 4e-6 : 1e-6;
        return seconds_per_event * (0.2 + matching::mean_detection_events(model));
    };
    type.merges_errors_itself = has_merge_strategy;
    type.reads_priors = decoder_type::priors_as::probabilities;
    type.cudaq.why_not_exported = "CUDA-Q has pymatching in its place";
    return type;
}

} // namespace gr::qec::decode
