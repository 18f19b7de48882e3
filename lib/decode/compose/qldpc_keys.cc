// The decoder "nv-qldpc-decoder". It translates the keys of CUDA-Q's decoder of that name into our
// own belief propagation (BP), optionally followed by ordered-statistics decoding (OSD). It also
// warns of keys that have no effect, and completes the keys for an export to CUDA-Q.

#include "decode/compose/qldpc_keys.h"

#include "decode/api/model_parameters.h"
#include "decode/bp/ensemble_plan.h"
#include "decode/bp/planning.h"
#include "decode/compose/bp_osd.h"
#include "decode/osd/osd.h"

#include <fmt/format.h>

#include <bit>

namespace gr::qec::decode {
namespace bp {
namespace {

/// The keys of Relay-BP's schedule. The code below depends on their order.
constexpr const char* relay_keys[] = {"srelay_config.pre_iter", "srelay_config.num_sets",
                                      "srelay_config.stopping_criterion",
                                      "srelay_config.stop_nconv"};

std::vector<parameter_spec> qldpc_parameters() {
    using enum parameter_type;
    constexpr auto none = std::nullopt;
    constexpr const char* tuning = "Tunes CUDA-Q's implementation, and changes no result";
    std::vector<parameter_spec> specs{
        error_rate_parameter(),
        error_rates_parameter(),
        {"max_iterations", integer, int64_t{30}, "Most iterations, in each leg if there are legs",
         1, max_iterations},
        {"iter_per_check", integer, int64_t{1}, "Iterations between tests of convergence", 1,
         max_iterations},
        {"bp_method", integer, int64_t{0},
         "0 sum-product, 1 min-sum; with one memory strength 4 and 2; with one an error 5 and 3", 0,
         5},
        {"scale_factor", real, 1.0, "Min-sum scaling; 0 is a ramp towards 1", 0, 10},
        {"clip_value", real, 0.0, "Clips priors, messages and marginals; 0 does not", 0,
         widest_limit},
        {"gamma0", real, none, "The one memory strength, or that of a relay's first leg",
         -max_gamma, max_gamma},
        {"gamma_dist", reals, none, "Range of the random memory strengths", -max_gamma, max_gamma},
        {"bp_seed", integer, int64_t{42}, "Seed of the random memory strengths", -0x1p63, 0x1p63},
        {"composition", integer, int64_t{0}, "1 is Relay-BP", 0, 1},
        {relay_keys[0], integer, int64_t{80}, "Most iterations in the first leg", 0,
         max_iterations},
        {relay_keys[1], integer, int64_t{300}, "Most legs after the first", 0, max_iterations},
        {.name = relay_keys[2],
         .type = word,
         .default_value = std::string("FirstConv"),
         .help = "When a relay stops",
         .choices = {"All", "FirstConv", "NConv"}},
        {relay_keys[3], integer, int64_t{1}, "Solutions to find, with NConv", 1, max_iterations},
        {.name = "proc_float",
         .type = word,
         .help = "Single or double precision",
         .choices = {"fp32", "fp64"}},
        {"use_osd", flag, false, "Ordered-statistics decoding of the shots that BP gives up on"},
        {"osd_method", integer, int64_t{1},
         "1 is order 0, 2 exhaustive, 3 a combination sweep, and 0 none", 0, 3},
        {"osd_order", integer, int64_t{0}, "How many errors outside the basis are combined", 0,
         1e9},
        {.name = "osd_init_method",
         .type = word,
         .default_value = std::string("final_llr"),
         .help = "Whether OSD ranks errors by their last marginals, or by their least",
         .choices = {"final_llr", "min_llr"}},
        {"osd_batch_size", integer, none, tuning, 0, 1e9},
        {"repeatable", flag, none, "Results are repeatable whatever this says"},
        {"use_sparsity", flag, none, tuning},
        {"n_threads", integer, none, tuning, 0, 1e9},
        {"bp_batch_size", integer, none, tuning, 0, 1e9}};
    std::ranges::copy(common_parameters(), std::back_inserter(specs));
    return specs;
}

/// The value of `gamma0`, whose absence is refused.
float required_gamma0(const parameter_set& parameters) {
    if (!parameters.has("gamma0"))
        parameters.refuse("gamma0", "is needed by bp_method 2 and 4, and by composition 1");
    return static_cast<float>(parameters.get<double>("gamma0"));
}

/// Gives each error a memory strength of its own, for bp_method 3 and 5.
void set_column_gammas(problem& result, const parameter_set& parameters) {
    if (!parameters.has("gamma_dist") && !parameters.has("explicit_gammas"))
        parameters.refuse("bp_method", "3 and 5 need gamma_dist or explicit_gammas");
    if (parameters.has("gamma_dist"))
        set_gamma_range(result, parameters, "gamma_dist");
    set_explicit_gammas(result, parameters);
    result.legs.starts_with_gamma0 = false;
}

/// Sets the schedule of Relay-BP's legs, for composition 1. If pre_iter is 0, there is no opening
/// leg with the strength gamma0.
void set_relay(problem& result, const parameter_set& parameters) {
    schedule& legs = result.legs;
    const auto opening = parameters.get<int64_t>(relay_keys[0]);
    const auto num_sets = parameters.get<int64_t>(relay_keys[1]);
    const auto& criterion = parameters.get<std::string>(relay_keys[2]);
    if (opening == 0 && num_sets == 0)
        parameters.refuse(relay_keys[1], "and pre_iter cannot both be 0");
    legs.solutions_needed = criterion == "All"     ? UINT32_MAX
                            : criterion == "NConv" ? parameters.get<int64_t>(relay_keys[3])
                                                   : 1;
    legs.solutions_needed_after_first_leg = legs.solutions_needed;
    legs.last_leg = opening == 0 ? num_sets - 1 : num_sets;
    if (opening == 0)
        return;
    legs.starts_with_gamma0 = true;
    legs.gamma0 = required_gamma0(parameters);
    legs.first_leg_iterations = opening;
    // CUDA-Q's first row is for leg 1, while our row 0 is for leg 0.
    std::vector<float>& rows = result.explicit_gammas;
    if (!rows.empty())
        std::rotate(rows.begin(), rows.end() - legs.gamma_row_length, rows.end());
}

/// Our name for the precision that `precision` or CUDA-Q's `proc_float` asks for.
std::string precision_of(const parameter_set& parameters) {
    const auto& ours = parameters.get<std::string>("precision");
    const auto theirs = parameters.find<std::string>("proc_float");
    if (theirs && ours != "auto")
        parameters.refuse("precision", "and proc_float cannot both be given");
    return !theirs ? ours : theirs == "fp32" ? "single" : "double";
}

/// Translates the keys into a problem on that graph. It throws bad_parameter if they conflict.
problem qldpc_problem(tanner_graph graph, const parameter_set& parameters) {
    const int64_t method = parameters.get<int64_t>("bp_method");
    const bool has_column_gammas = method == 3 || method == 5;
    const bool is_relay = parameters.get<int64_t>("composition") == 1;
    if (is_relay && !has_column_gammas)
        parameters.refuse("composition", "1 needs bp_method 3 or 5");

    problem result(std::move(graph));
    schedule& legs = result.legs;
    legs.first_leg_iterations = legs.leg_iterations = parameters.get<int64_t>("max_iterations");
    legs.solutions_needed = legs.solutions_needed_after_first_leg = 1;
    legs.starts_with_gamma0 = true;
    legs.gamma0 = method == 2 || method == 4 ? required_gamma0(parameters) : 0;
    legs.seed = parameters.get<int64_t>("bp_seed");
    if (has_column_gammas)
        set_column_gammas(result, parameters);
    if (is_relay)
        set_relay(result, parameters);
    result.is_sum_product = method == 0 || method >= 4;
    result.iterations_per_test = parameters.get<int64_t>("iter_per_check");
    result.alphas =
        alphas_of(result.is_sum_product ? 1 : parameters.get<double>("scale_factor"), 1);
    const double clip = parameters.get<double>("clip_value");
    result.limit = static_cast<float>(clip == 0 ? widest_limit : clip);
    if (parameters.get<bool>("use_osd") && parameters.get<int64_t>("osd_method") != 0 &&
        parameters.get<std::string>("osd_init_method") == "min_llr")
        result.ranks_by = ranking::min_llr;
    finish_schedule(result, parameters);
    return result;
}

/// The search of the OSD stage, or nothing if the parameters ask for no such stage.
std::optional<osd::search> osd_search_of(const parameter_set& parameters) {
    const int64_t method = parameters.get<int64_t>("osd_method");
    if (!parameters.get<bool>("use_osd") || method == 0)
        return std::nullopt;
    return osd::search_of(static_cast<osd::search::kind>(method - 1), parameters);
}

/// Plans BP, with OSD after it and as an ensemble if the keys ask for those.
std::unique_ptr<plan> make_qldpc_plan(const model& model, const parameter_set& parameters,
                                      const field_set& fields, gpu::device& device) {
    problem configured = qldpc_problem(tanner_graph_of(model, parameters), parameters);
    configured.writes_marginals = fields.has("marginals");
    const std::string precision = precision_of(parameters);
    const std::optional<osd::search> search = osd_search_of(parameters);
    return make_ensemble_plan(
        search ? make_bp_osd_plan(configured, precision, *search, model, parameters, device)
               : make_member_plan(configured, precision, parameters, device),
        configured, device);
}

/// Throws what planning would throw for these keys, by trying them on the smallest graph.
void check_qldpc_parameters(const parameter_set& parameters, bool is_on_gpu) {
    osd_search_of(parameters);
    check_implementation(qldpc_problem(smallest_tanner_graph(), parameters),
                         precision_of(parameters), parameters, is_on_gpu);
}

/// Returns a warning for each key that has no effect. CUDA-Q accepts keys that its other keys leave
/// without an effect, so we do too, with a warning.
parameter_warnings unused_qldpc_keys(const parameter_set& parameters, const parameter_map& given) {
    parameter_warnings warnings;
    const auto warn = [&](std::initializer_list<const char*> names, const std::string& cause) {
        for (const char* name : names)
            if (given.contains(name))
                warnings.push_back({name, "is not used " + cause});
    };
    const int64_t method = parameters.get<int64_t>("bp_method");
    const std::string by_method = fmt::format("by bp_method {}", method);
    const bool has_column_gammas = method == 3 || method == 5;
    const auto& [pre_iter, num_sets, criterion, stop_nconv] = relay_keys;

    if (parameters.has("error_rate_vec"))
        warn({"error_rate"}, "where each error has a rate of its own");
    if ((method == 0 || method >= 4) && parameters.get<double>("scale_factor") != 1)
        warn({"scale_factor"}, by_method + ", which is sum-product");
    if (method <= 1)
        warn({"gamma0"}, by_method);
    if (!has_column_gammas)
        warn({"gamma_dist", "explicit_gammas", "bp_seed"}, by_method);
    else if (parameters.has("explicit_gammas"))
        warn({"gamma_dist", "bp_seed"}, "beside explicit_gammas");
    if (!has_column_gammas && parameters.get<int64_t>("gamma_ensemble_size") > 1)
        warn({"gamma_ensemble_size"}, by_method + ", whose members are all alike");
    if (parameters.get<int64_t>("composition") == 0) {
        if (has_column_gammas)
            warn({"gamma0"}, by_method + " without composition 1");
        warn({pre_iter, num_sets, criterion, stop_nconv}, "without composition 1");
    } else if (parameters.get<std::string>(criterion) != "NConv") {
        warn({stop_nconv}, "unless stopping_criterion is NConv");
    }
    if (!parameters.get<bool>("use_osd"))
        warn({"osd_method", "osd_order", "osd_init_method", "osd_batch_size"}, "without use_osd");
    else if (parameters.get<int64_t>("osd_method") < 2 && parameters.get<int64_t>("osd_order") > 0)
        warn({"osd_order"}, "unless osd_method is 2 or 3");
    return warnings;
}

/// Adds the keys that CUDA-Q's decoder requires, and for which ours has defaults.
parameter_warnings complete_for_cudaq(const parameter_set& parameters, parameter_map& arguments) {
    const auto& [pre_iter, num_sets, criterion, stop_nconv] = relay_keys;
    if (parameters.get<int64_t>("bp_method") >= 2)
        arguments["use_sparsity"] = true;
    if (parameters.get<int64_t>("composition") == 1) {
        for (const char* key : {pre_iter, num_sets})
            arguments[key] = parameters.get<int64_t>(key);
        arguments[criterion] = parameters.get<std::string>(criterion);
        if (parameters.get<std::string>(criterion) == "NConv")
            arguments[stop_nconv] = parameters.get<int64_t>(stop_nconv);
        // A relay with no opening leg never uses this value.
        arguments.try_emplace("gamma0", 0.0);
    }
    parameter_warnings warnings;
    if (parameters.find<bool>("repeatable") == true && parameters.get<double>("clip_value") == 0)
        warnings.push_back({"repeatable", "needs a clip_value in CUDA-Q"});
    const char* const ensemble_key = "gamma_ensemble_size";
    const auto num_members = static_cast<uint64_t>(parameters.get<int64_t>(ensemble_key));
    if (!std::has_single_bit(num_members))
        throw bad_parameter(ensemble_key, "CUDA-Q has 1, 2, 4 and 8 only");
    if (num_members == 1)
        arguments.erase(ensemble_key);
    else
        warnings.push_back(
            {ensemble_key, "is a key of CUDA-Q's decoder, but its YAML may not take it"});
    return warnings;
}

} // namespace
} // namespace bp

decoder_type qldpc_type() {
    decoder_type type{{.name = "nv-qldpc-decoder",
                       .summary = "Our own belief propagation, by the name and keys of CUDA-Q's",
                       .parameters = bp::qldpc_parameters(),
                       .runs_on_cuda = true,
                       .extra_outputs = {"iterations", "marginals"},
                       .has_slow_shots = true,
                       .tolerates_unexplained = true}};
    type.make_plan_for_fields = bp::make_qldpc_plan;
    type.check_parameters = bp::check_qldpc_parameters;
    type.unused_parameters = bp::unused_qldpc_keys;
    type.agree_across_back_ends = [](parameter_map& parameters) {
        if (!parameters.contains("proc_float"))
            bp::agree_on_precision(parameters);
    };
    type.reads_priors = decoder_type::priors_as::llrs;
    type.per_error_rows = {"explicit_gammas"};
    type.cudaq = {.has_same_name = true,
                  .unexportable = {"iteration_budget", "precision"},
                  .tuning = {"threads", "kernel"},
                  .complete_arguments = bp::complete_for_cudaq};
    return type;
}

} // namespace gr::qec::decode
