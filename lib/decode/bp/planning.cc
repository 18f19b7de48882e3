#include "decode/bp/planning.h"

#include "decode/api/model_parameters.h"
#include "decode/common/host_threads.h"
#include "decode/bp/ensemble_plan.h"
#include "decode/bp/half_limits.h"
#include "decode/bp/jit/plan.h"
#include "decode/bp/reference/plan.h"
#include "decode/bp/simd/plan.h"
#include "decode/osd/osd.h"
#include "model/dem/model_data.h"

#include <fmt/format.h>

namespace gr::qec::decode::bp {
namespace {

problem graph_of(const error_model& model, std::vector<uint32_t> shot_bits, size_t shot_width) {
    util::csr_matrix checks;
    std::vector<uint32_t> errors;
    for (uint32_t error = 0; error < model.errors.size(); ++error) {
        if (const auto seen_by = model.detectors_of(model.errors.effects[error]);
            !seen_by.empty()) {
            checks.push_back(seen_by);
            errors.push_back(error);
        }
    }
    syndrome_map_tables frame(model, checks, std::move(shot_bits), shot_width);
    problem made{.checks = std::move(checks),
                 .frame = std::move(frame),
                 .legs = {.gamma_row_length = static_cast<uint32_t>(model.errors.size())},
                 .errors = std::move(errors)};
    for (const uint32_t error : made.errors) {
        made.priors.push_back(weight_of(model.errors.probabilities[error]));
        made.observables.push_back(model.observables_of(model.errors.effects[error]));
    }
    return made;
}

void cut_to_budget(schedule& legs, const parameter_set& parameters) {
    const int64_t first = legs.first_leg_iterations;
    const int64_t all = first + int64_t{legs.last_leg} * legs.leg_iterations;
    const int64_t budget =
        std::min(all, parameters.find<int64_t>("iteration_budget").value_or(all));
    if (static_cast<double>(budget) > most_iterations)
        parameters.refuse(
            "iteration_budget",
            fmt::format("is needed: all legs take {} iterations, and must be at most {}", all,
                        most_iterations));
    const int64_t later = std::max<int64_t>(0, budget - first);
    legs.last_leg = util::ceil_div<int64_t>(later, legs.leg_iterations);
    legs.last_leg_iterations = later == 0 ? budget : (later - 1) % legs.leg_iterations + 1;
}

std::unique_ptr<plan> one_chain_plan(const problem& problem, const std::string& precision,
                                     const parameter_set& parameters, gpu::device& device) {
    const std::string obstacle = problem.last_resort ? "OSD needs single or double precision"
                                 : device.is_cuda()  ? why_not_half(problem)
                                                     : "it needs a GPU";
    if (precision == "half" && !obstacle.empty())
        parameters.refuse("precision", "cannot be half here: " + obstacle);
    if constexpr (util::with_cuda)
        if ((precision == "half" || precision == "auto") && obstacle.empty())
            return make_half_plan(problem, parameters, device);
    const auto& kernel = parameters.get<std::string>("kernel");
    if (kernel == "fitted")
        parameters.refuse("kernel", "cannot be fitted here: that is for half precision, on a GPU");
    if (problem.last_resort)
        return osd::make_plan(problem, precision == "double", parameters, device);
    std::unique_ptr<plan> plain =
        make_plain_plan(problem, precision == "double", parameters, device);
    if (precision == "auto" && device.is_cuda())
        plain->method += ", because " + obstacle;
    if (kernel == "auto" && !device.is_cuda() && precision != "double" && !problem.is_sum_product)
        return make_lanes_plan(std::move(plain), problem, parameters);
    return plain;
}

} // namespace

std::vector<parameter_spec> common_parameters() {
    using enum parameter_type;
    return {
        {"explicit_gammas", reals, std::nullopt,
         "Rows of memory strengths, one for each error, in place of random ones", -most_gamma,
         most_gamma},
        {"gamma_ensemble_size", integer, int64_t{1}, "Chains of legs that race for each shot", 1,
         8},
        {"iteration_budget", integer, std::nullopt, "Most iterations in all legs together", 1,
         most_iterations},
        {.name = "basis",
         .type = word,
         .help = "Decode one basis's detectors only; needs a model made from a circuit",
         .choices = {"X", "Z"}},
        {.name = "precision",
         .type = word,
         .default_value = std::string("auto"),
         .help = "auto is half on a GPU where the model allows, else single",
         .choices = {"auto", "half", "single", "double"}},
        {.name = "kernel",
         .type = word,
         .default_value = std::string("auto"),
         .help = "auto fits one to a large model in half precision, and uses vectors on the host",
         .choices = {"auto", "fitted", "generic"}},
        threads_parameter()};
}

problem problem_of(const model& model, const parameter_set& parameters,
                   const std::optional<error_model>& whole) {
    const model_data& data = model_data::of(model);
    if (!parameters.has("basis"))
        return graph_of(whole ? *whole : data.tables(), {}, data.num_detectors);
    basis_model kept = tables_to_decode(model, parameters, whole);
    return graph_of(kept.tables, std::move(kept.kept_detectors), data.num_detectors);
}

void set_gamma_range(problem& problem, const parameter_set& parameters, const std::string& name) {
    const auto& range = parameters.get<std::vector<double>>(name);
    if (range.size() != 2 || range[0] > range[1])
        parameters.refuse(name,
                          fmt::format("must be a low and a high number, not '{}'", to_text(range)));
    problem.legs.gamma_low = static_cast<float>(range[0]);
    problem.legs.gamma_span = static_cast<float>(range[1] - range[0]);
}

void set_given_gammas(problem& problem, const parameter_set& parameters) {
    const auto given = parameters.find<std::vector<double>>("explicit_gammas");
    if (!given)
        return;
    const size_t num_errors = problem.legs.gamma_row_length;
    if (given->empty() || num_errors == 0 || given->size() % num_errors != 0)
        parameters.refuse("explicit_gammas",
                          fmt::format("has {} numbers, which is not whole rows of the model's {} "
                                      "errors",
                                      given->size(), num_errors));
    problem.legs.num_gamma_rows = given->size() / num_errors;
    problem.given_gammas.assign(given->begin(), given->end());
}

std::vector<float> alphas_of(double alpha, double halving_iterations) {
    if (alpha != 0)
        return {static_cast<float>(alpha)};
    std::vector<float> ramp;
    while (ramp.empty() || ramp.back() < 1)
        ramp.push_back(static_cast<float>(
            1 - std::exp2(-static_cast<double>(ramp.size() + 1) / halving_iterations)));
    return ramp;
}

std::unique_ptr<plan> plan_of(problem problem, const std::string& precision,
                              const parameter_set& parameters, gpu::device& device) {
    cut_to_budget(problem.legs, parameters);
    problem.num_chains = parameters.get<int64_t>("gamma_ensemble_size");
    std::unique_ptr<plan> made = one_chain_plan(problem, precision, parameters, device);
    return problem.num_chains > 1 ? make_race_plan(std::move(made), problem, device)
                                  : std::move(made);
}

} // namespace gr::qec::decode::bp
