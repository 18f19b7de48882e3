// Turns the parameters that the belief propagation decoders share into a problem's schedule, and
// chooses the implementation: JIT or half2 for half precision on a GPU, the kernel in single/ or
// the SIMD one for single-precision min-sum, and otherwise the reference.

#include "decode/bp/planning.h"

#include "decode/api/model_parameters.h"
#include "decode/bp/half_limits.h"
#include "decode/bp/jit/plan.h"
#include "decode/bp/reference/plan.h"
#include "decode/bp/simd/plan.h"
#include "decode/bp/single/plan.h"
#include "decode/common/host_threads.h"

#include <fmt/format.h>

namespace gr::qec::decode::bp {
namespace {

/// Shortens the schedule to `iteration_budget`, and sets the last leg's iteration limit.
void cut_to_budget(schedule& legs, const parameter_set& parameters) {
    const int64_t first = legs.first_leg_iterations;
    const int64_t all = first + int64_t{legs.last_leg} * legs.leg_iterations;
    const int64_t budget =
        std::min(all, parameters.find<int64_t>("iteration_budget").value_or(all));
    if (static_cast<double>(budget) > max_iterations)
        parameters.refuse(
            "iteration_budget",
            fmt::format("is needed: all legs take {} iterations, and must be at most {}", all,
                        max_iterations));
    const int64_t later = std::max<int64_t>(0, budget - first);
    legs.last_leg = util::ceil_div<int64_t>(later, legs.leg_iterations);
    legs.last_leg_iterations = later == 0 ? budget : (later - 1) % legs.leg_iterations + 1;
}

/// Why half precision cannot decode the problem on that kind of device. It is empty if it can.
std::string obstacle_to_half(const problem& problem, bool is_on_gpu) {
    if (problem.has_varying_priors)
        return "priors vary from shot to shot";
    return is_on_gpu ? why_not_half(problem) : "it needs a GPU";
}

/// Whether `precision` allows half precision, and the problem and the device do too.
bool uses_half(const problem& problem, const std::string& precision, bool is_on_gpu) {
    return (precision == "half" || precision == "auto") &&
           obstacle_to_half(problem, is_on_gpu).empty();
}

} // namespace

std::vector<parameter_spec> common_parameters() {
    using enum parameter_type;
    return {{"explicit_gammas", reals, std::nullopt,
             "Rows of memory strengths, one for each error, in place of random ones", -max_gamma,
             max_gamma},
            {"gamma_ensemble_size", integer, int64_t{1},
             "Ensemble members for each shot; the one that solves it first wins", 1, 8},
            {"iteration_budget", integer, std::nullopt, "Most iterations in all legs together", 1,
             max_iterations},
            basis_parameter(),
            {.name = "precision",
             .type = word,
             .default_value = std::string("auto"),
             .help = "auto is half on a GPU where the model allows, else single",
             .choices = {"auto", "half", "single", "double"}},
            {.name = "kernel",
             .type = word,
             .default_value = std::string("auto"),
             .help = "auto is the fastest; fitted is compiled for the model, and generic never is",
             .choices = {"auto", "fitted", "generic"}},
            threads_parameter()};
}

void set_gamma_range(problem& problem, const parameter_set& parameters, const std::string& name) {
    const auto& range = parameters.get<std::vector<double>>(name);
    if (range.size() != 2 || range[0] > range[1])
        parameters.refuse(name,
                          fmt::format("must be a low and a high number, not '{}'", to_text(range)));
    problem.legs.gamma_low = static_cast<float>(range[0]);
    problem.legs.gamma_span = static_cast<float>(range[1] - range[0]);
}

void set_explicit_gammas(problem& problem, const parameter_set& parameters) {
    const auto values = parameters.find<std::vector<double>>("explicit_gammas");
    if (!values)
        return;
    const size_t num_errors = problem.legs.gamma_row_length;
    if (values->empty() || num_errors == 0 || values->size() % num_errors != 0)
        parameters.refuse("explicit_gammas",
                          fmt::format("has {} numbers, which is not whole rows of the model's {} "
                                      "errors",
                                      values->size(), num_errors));
    problem.legs.num_gamma_rows = values->size() / num_errors;
    problem.explicit_gammas.assign(values->begin(), values->end());
}

/// The min-sum scaling factors of a leg's iterations.
std::vector<float> alphas_of(double alpha, double halving_iterations) {
    if (alpha != 0)
        return {static_cast<float>(alpha)};
    std::vector<float> ramp;
    while (ramp.empty() || ramp.back() < 1)
        ramp.push_back(static_cast<float>(
            1 - std::exp2(-static_cast<double>(ramp.size() + 1) / halving_iterations)));
    return ramp;
}

/// Applies `iteration_budget` and `gamma_ensemble_size`, once the schedule is otherwise complete.
void finish_schedule(problem& problem, const parameter_set& parameters) {
    cut_to_budget(problem.legs, parameters);
    problem.num_members = parameters.get<int64_t>("gamma_ensemble_size");
}

/// Refuses a `precision` or a `kernel` that cannot decode the problem on that kind of device.
void check_implementation(const problem& problem, const std::string& precision,
                          const parameter_set& parameters, bool is_on_gpu) {
    if (uses_half(problem, precision, is_on_gpu))
        return;
    if (precision == "half")
        parameters.refuse("precision",
                          "cannot be half here: " + obstacle_to_half(problem, is_on_gpu));
    if (parameters.get<std::string>("kernel") == "fitted")
        parameters.refuse("kernel", "cannot be fitted here: that is for half precision, on a GPU");
}

/// Picks the implementation, and plans one member of the problem's ensemble.
std::unique_ptr<plan> make_member_plan(const problem& problem, const std::string& precision,
                                       const parameter_set& parameters, gpu::device& device) {
    check_implementation(problem, precision, parameters, device.is_cuda());
    const auto& kernel = parameters.get<std::string>("kernel");
    std::unique_ptr<plan> result;
    if constexpr (util::with_cuda) {
        const bool may_use_half = uses_half(problem, precision, device.is_cuda());
        // The choice of a generic kernel must not change the precision that `auto` stands for.
        const bool tries_single =
            may_use_half ? precision == "auto" && problem.prefers_single && kernel != "fitted"
                         : precision != "double" && kernel == "auto";
        if (device.is_cuda() && tries_single && !problem.needs_reference())
            result = make_single_plan(problem, parameters, device);
        if (may_use_half)
            return result ? std::move(result) : make_half_plan(problem, parameters, device);
    }
    if (!result)
        result = make_reference_plan(problem, precision == "double", parameters, device);
    if (precision == "auto" && device.is_cuda())
        result->method += ", because " + obstacle_to_half(problem, true);
    if (kernel == "auto" && !device.is_cuda() && precision != "double" &&
        !problem.needs_reference() && !problem.has_varying_priors)
        return make_simd_plan(std::move(result), problem, parameters);
    return result;
}

/// Makes the default precision single, so that a GPU gives the same answers as the host, which has
/// no half precision.
void agree_on_precision(parameter_map& parameters) {
    const parameter_value automatic = std::string("auto");
    if (parameter_value& precision = parameters.try_emplace("precision", automatic).first->second;
        precision == automatic)
        precision = std::string("single");
}

} // namespace gr::qec::decode::bp
