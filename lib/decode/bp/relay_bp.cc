// The decoder "relay_bp" (Müller et al., arXiv:2506.01779): its parameters, and how they become a
// belief propagation problem and a plan.

#include "decode/bp/relay_bp.h"

#include "decode/bp/ensemble_plan.h"
#include "decode/bp/planning.h"

namespace gr::qec::decode {
namespace bp {
namespace {

std::vector<parameter_spec> relay_parameters() {
    using enum parameter_type;
    std::vector<parameter_spec> specs{
        {"gamma0", real, 0.1, "Memory strength in the first leg", -max_gamma, max_gamma},
        {"gamma_dist_interval", reals, std::vector{-0.24, 0.66},
         "Range of the random memory strengths in later legs", -max_gamma, max_gamma},
        {"pre_iter", integer, int64_t{80}, "Most iterations in the first leg", 1, max_iterations},
        {"num_sets", integer, int64_t{300}, "Most legs after the first", 0, max_iterations},
        {"set_max_iter", integer, int64_t{60}, "Most iterations in each of those", 1,
         max_iterations},
        {"stop_nconv", integer, int64_t{1}, "Solutions to find; the lightest wins", 1,
         max_iterations},
        {.name = "stopping_criterion",
         .type = word,
         .default_value = std::string("nconv"),
         .help = "Stop at stop_nconv solutions, only if the first leg converges, or never",
         .choices = {"nconv", "pre_iter", "all"}},
        {"alpha", real, std::nullopt,
         "Min-sum scaling: 1 if absent or negative, and a ramp towards 1 if 0", -10, 10},
        {"alpha_iteration_scaling_factor", real, 1.0, "Iterations that halve the ramp's gap to 1",
         1e-3, 1e4},
        {"max_data_value", real, std::nullopt, "Clips priors, messages and marginals", 1e-3,
         widest_limit},
        {"seed", integer, int64_t{0}, "Seed of the random memory strengths", 0, 0x1p63}};
    std::ranges::copy(common_parameters(), std::back_inserter(specs));
    return specs;
}

/// Translates the parameters into a problem on that graph. It throws bad_parameter for a value that
/// it cannot use.
problem relay_problem(tanner_graph graph, const parameter_set& parameters) {
    const auto count = [&](const char* name) {
        return static_cast<uint32_t>(parameters.get<int64_t>(name));
    };
    const auto& criterion = parameters.get<std::string>("stopping_criterion");
    problem result(std::move(graph));
    schedule& legs = result.legs;
    legs.first_leg_iterations = count("pre_iter");
    legs.leg_iterations = count("set_max_iter");
    legs.last_leg = count("num_sets");
    legs.solutions_needed = criterion == "nconv" ? count("stop_nconv") : UINT32_MAX;
    legs.solutions_needed_after_first_leg = criterion == "pre_iter" ? 1 : legs.solutions_needed;
    legs.starts_with_gamma0 = true;
    legs.gamma0 = static_cast<float>(parameters.get<double>("gamma0"));
    legs.seed = parameters.get<int64_t>("seed");
    set_gamma_range(result, parameters, "gamma_dist_interval");
    set_explicit_gammas(result, parameters);
    const double alpha = parameters.find<double>("alpha").value_or(1);
    result.alphas =
        alphas_of(alpha < 0 ? 1 : alpha, parameters.get<double>("alpha_iteration_scaling_factor"));
    result.limit =
        static_cast<float>(parameters.find<double>("max_data_value").value_or(widest_limit));
    finish_schedule(result, parameters);
    return result;
}

/// Plans the decoder, as an ensemble if `gamma_ensemble_size` is more than 1.
std::unique_ptr<plan> make_relay_plan(const model& model, const parameter_set& parameters,
                                      const field_set& fields, gpu::device& device) {
    problem configured = relay_problem(tanner_graph_of(model, parameters), parameters);
    configured.writes_marginals = fields.has("marginals");
    return make_ensemble_plan(
        make_member_plan(configured, parameters.get<std::string>("precision"), parameters, device),
        configured, device);
}

/// Throws what planning would throw for these parameters, by trying them on the smallest graph.
void check_relay_parameters(const parameter_set& parameters, bool is_on_gpu) {
    check_implementation(relay_problem(smallest_tanner_graph(), parameters),
                         parameters.get<std::string>("precision"), parameters, is_on_gpu);
}

} // namespace
} // namespace bp

decoder_type relay_bp_type() {
    decoder_type type{{.name = "relay_bp",
                       .summary = "Relay-BP, for any model, on the GPU or the host",
                       .parameters = bp::relay_parameters(),
                       .runs_on_cuda = true,
                       .extra_outputs = {"iterations", "marginals"},
                       .has_slow_shots = true,
                       .tolerates_unexplained = true}};
    type.make_plan_for_fields = bp::make_relay_plan;
    type.check_parameters = bp::check_relay_parameters;
    type.agree_across_back_ends = bp::agree_on_precision;
    type.reads_priors = decoder_type::priors_as::llrs;
    type.per_error_rows = {"explicit_gammas"};
    type.cudaq.why_not_exported = "CUDA-Q knows Relay-BP as nv-qldpc-decoder";
    return type;
}

} // namespace gr::qec::decode
