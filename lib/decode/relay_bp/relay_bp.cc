#include "decode/relay_bp/relay_bp.h"

#include "decode/host_threads.h"
#include "decode/relay_bp/packed_plan.h"
#include "decode/relay_bp/plain_plan.h"
#include "model/model_data.h"

#include <fmt/format.h>

namespace gr::qec::decode {
namespace {

using reals = std::vector<double>;

/// Stands for no limit, and keeps every sum of messages finite in single precision.
constexpr double widest_limit = 1e28;
constexpr double most_gamma = 10;
/// Keeps a shot's iteration count within 32 bits.
constexpr double most_iterations = 1e9;

std::vector<parameter_spec> parameter_specs() {
    using enum parameter_type;
    return {
        {"gamma0", real, 0.1, "Memory strength in the first leg", -most_gamma, most_gamma},
        {"gamma_dist_interval", parameter_type::reals, decode::reals{-0.24, 0.66},
         "Range of the random memory strengths in later legs", -most_gamma, most_gamma},
        {"pre_iter", integer, int64_t{80}, "Most iterations in the first leg", 1, most_iterations},
        {"num_sets", integer, int64_t{300}, "Most legs after the first", 0, most_iterations},
        {"set_max_iter", integer, int64_t{60}, "Most iterations in each of those", 1,
         most_iterations},
        {"stop_nconv", integer, int64_t{1}, "Solutions to find; the lightest wins", 1,
         most_iterations},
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
        {"explicit_gammas", parameter_type::reals, std::nullopt,
         "Rows of memory strengths, one for each error, in place of random ones", -most_gamma,
         most_gamma},
        {"seed", integer, int64_t{0}, "Seed of the random memory strengths", 0, 0x1p63},
        {.name = "basis",
         .type = word,
         .help = "Decode one basis's detectors only; needs a model made from a circuit",
         .choices = {"X", "Z"}},
        {.name = "precision",
         .type = word,
         .default_value = std::string("auto"),
         .help = "auto is half on a GPU where the model allows, else single",
         .choices = {"auto", "half", "single"}},
        threads_parameter(),
    };
}

relay::schedule schedule_of(const parameter_set& parameters, size_t num_errors) {
    const auto count = [&](const char* name) {
        return static_cast<uint32_t>(parameters.get<int64_t>(name));
    };
    const auto& interval = parameters.get<reals>("gamma_dist_interval");
    if (interval.size() != 2 || interval[0] > interval[1])
        throw std::invalid_argument(
            fmt::format("relay_bp: gamma_dist_interval must be a low and a high number, not '{}'",
                        to_text(interval)));
    if (count("pre_iter") + 1.0 * count("num_sets") * count("set_max_iter") > most_iterations)
        throw std::invalid_argument(fmt::format(
            "relay_bp: pre_iter + num_sets * set_max_iter must be at most {}", most_iterations));

    const auto& criterion = parameters.get<std::string>("stopping_criterion");
    const uint32_t enough = criterion == "nconv" ? count("stop_nconv") : UINT32_MAX;
    relay::schedule legs{.first_leg_iterations = count("pre_iter"),
                         .leg_iterations = count("set_max_iter"),
                         .last_leg = count("num_sets"),
                         .enough_after_first_leg = criterion == "pre_iter" ? 1 : enough,
                         .enough = enough,
                         .gamma0 = static_cast<float>(parameters.get<double>("gamma0")),
                         .gamma_low = static_cast<float>(interval[0]),
                         .gamma_span = static_cast<float>(interval[1] - interval[0]),
                         .seed = static_cast<uint64_t>(parameters.get<int64_t>("seed")),
                         .gamma_row_length = static_cast<uint32_t>(num_errors)};
    if (parameters.has("explicit_gammas")) {
        const size_t given = parameters.get<reals>("explicit_gammas").size();
        if (given == 0 || num_errors == 0 || given % num_errors != 0)
            throw std::invalid_argument(fmt::format(
                "relay_bp: explicit_gammas has {} numbers, which is not whole rows of the model's "
                "{} errors",
                given, num_errors));
        legs.num_gamma_rows = given / num_errors;
    }
    return legs;
}

std::vector<float> alphas_of(const parameter_set& parameters) {
    const double alpha = parameters.has("alpha") ? parameters.get<double>("alpha") : 1;
    if (alpha != 0)
        return {alpha < 0 ? 1.0F : static_cast<float>(alpha)};
    const double halving = parameters.get<double>("alpha_iteration_scaling_factor");
    std::vector<float> ramp;
    while (ramp.empty() || ramp.back() < 1)
        ramp.push_back(
            static_cast<float>(1 - std::exp2(-static_cast<double>(ramp.size() + 1) / halving)));
    return ramp;
}

relay::problem problem_of(const error_model& model, std::vector<uint32_t> shot_bits,
                          size_t shot_width, const parameter_set& parameters) {
    gpu::sparse_rows checks;
    std::vector<uint32_t> errors;
    for (uint32_t error = 0; error < model.errors.size(); ++error) {
        if (const auto seen_by = model.detectors_of(model.errors.effects[error]);
            !seen_by.empty()) {
            checks.push_back(seen_by);
            errors.push_back(error);
        }
    }
    frame_tables frame(model, checks, std::move(shot_bits), shot_width);
    relay::problem problem{.checks = std::move(checks),
                           .frame = std::move(frame),
                           .legs = schedule_of(parameters, model.errors.size()),
                           .errors = std::move(errors),
                           .alphas = alphas_of(parameters)};
    for (const uint32_t error : problem.errors) {
        problem.priors.push_back(weight_of(model.errors.probabilities[error]));
        problem.observables.push_back(model.observables_of(model.errors.effects[error]));
    }
    if (parameters.has("explicit_gammas")) {
        const auto& given = parameters.get<reals>("explicit_gammas");
        problem.given_gammas.assign(given.begin(), given.end());
    }
    problem.limit = static_cast<float>(
        parameters.has("max_data_value") ? parameters.get<double>("max_data_value") : widest_limit);
    return problem;
}

relay::problem problem_of(const model& model, const parameter_set& parameters) {
    const model_data& data = model_data::of(model);
    if (!parameters.has("basis"))
        return problem_of(data.tables(), {}, data.num_detectors, parameters);
    basis_model kept = data.one_basis(parameters.get<std::string>("basis"));
    return problem_of(kept.tables, std::move(kept.kept_detectors), data.num_detectors, parameters);
}

std::unique_ptr<plan> make_plan(const model& model, const parameter_set& parameters,
                                gpu::device& device) {
    const relay::problem problem = problem_of(model, parameters);
    const auto& precision = parameters.get<std::string>("precision");
    const std::string why_not_half =
        device.is_cuda() ? relay::why_not_half(problem) : "it needs a GPU";
    if (precision == "half" && !why_not_half.empty())
        throw std::invalid_argument("relay_bp cannot use half precision here: " + why_not_half);
    if constexpr (gpu::with_cuda)
        if (precision != "single" && why_not_half.empty())
            return relay::make_packed_plan(problem, device);
    std::unique_ptr<plan> plain = relay::make_plain_plan(problem, parameters, device);
    if (precision == "auto" && device.is_cuda())
        plain->method += ", because " + why_not_half;
    return plain;
}

} // namespace

factory relay_bp_factory() {
    return {.name = "relay_bp",
            .summary = "Relay-BP, for any model, on the GPU or the host",
            .parameters = parameter_specs(),
            .runs_on_cuda = true,
            .counts_iterations = true,
            .refusal = [](const model&) { return std::string(); },
            .make_plan = make_plan};
}

} // namespace gr::qec::decode
