// Declares the decoder "bp_osd", and joins a BP stage and an OSD stage into its cascade.

#include "decode/compose/bp_osd.h"

#include "decode/api/model_parameters.h"
#include "decode/bp/planning.h"
#include "decode/compose/cascade.h"
#include "decode/osd/osd.h"

#include <boost/algorithm/string/case_conv.hpp>

#include <map>

namespace gr::qec::decode {
namespace {

std::vector<parameter_spec> bp_osd_parameters() {
    using enum parameter_type;
    std::vector<parameter_spec> specs{
        {"max_iter", integer, int64_t{100}, "Most iterations before OSD; 0 is one for each error",
         0, bp::max_iterations},
        {.name = "bp_method",
         .type = word,
         .default_value = std::string("minimum_sum"),
         .help = "The rule of belief propagation",
         .choices = {"minimum_sum", "product_sum", "ms", "ps"}},
        {"ms_scaling_factor", real, 1.0, "Min-sum scaling; 0 is a ramp towards 1", 0, 10},
        {.name = "schedule",
         .type = word,
         .default_value = std::string("parallel"),
         .help =
             "Whether all checks are updated at once, or in layers that see each other's messages",
         .choices = {"parallel", "layered"}},
        {.name = "osd_init_method",
         .type = word,
         .default_value = std::string("final_llr"),
         .help = "What OSD ranks errors by: the last marginal, the least, or the mean posterior",
         .choices = {"final_llr", "min_llr", "mean_posterior"}},
        {.name = "osd_method",
         .type = word,
         .default_value = std::string("osd_cs"),
         .help = "Order 0, exhaustive, or a combination sweep",
         .choices = {"osd_0", "osd_e", "osd_cs", "OSD_0", "OSD_E", "OSD_CS"}},
        {"osd_order", integer, int64_t{10}, "How many errors outside the basis are combined", 0,
         1e9},
        {.name = "precision",
         .type = word,
         .default_value = std::string("auto"),
         .help = "auto is single, or half for a model that does not fit a GPU's single kernel",
         .choices = {"auto", "half", "single", "double"}},
        error_rate_parameter(),
        error_rates_parameter()};
    for (const parameter_spec& spec : bp::common_parameters())
        if (spec.name == "basis" || spec.name == "kernel" || spec.name == "threads")
            specs.push_back(spec);
    return specs;
}

/// Returns the problem of the first stage. That is one leg of Relay-BP without memory, which is
/// ordinary BP.
bp::problem first_stage_of(tanner_graph graph, const parameter_set& parameters) {
    bp::problem problem(std::move(graph));
    const auto max_iter = parameters.get<int64_t>("max_iter");
    problem.legs.last_leg_iterations =
        max_iter > 0 ? max_iter : std::max<int64_t>(problem.num_errors, 1);
    problem.legs.starts_with_gamma0 = true;
    const auto& rule = parameters.get<std::string>("bp_method");
    problem.is_sum_product = rule == "product_sum" || rule == "ps";
    problem.alphas =
        bp::alphas_of(problem.is_sum_product ? 1 : parameters.get<double>("ms_scaling_factor"), 1);
    problem.is_layered = parameters.get<std::string>("schedule") == "layered";
    const auto& ranking = parameters.get<std::string>("osd_init_method");
    problem.ranks_by = ranking == "min_llr"          ? bp::ranking::min_llr
                       : ranking == "mean_posterior" ? bp::ranking::mean_posterior
                                                     : bp::ranking::final_llr;
    problem.limit = static_cast<float>(bp::widest_limit);
    return problem;
}

/// Returns the OSD search that `osd_method` and `osd_order` ask for.
osd::search second_stage_of(const parameter_set& parameters) {
    const std::string method = boost::to_lower_copy(parameters.get<std::string>("osd_method"));
    const bool has_order = method != "osd_0" && parameters.get<int64_t>("osd_order") > 0;
    return osd::search_of(!has_order          ? osd::search::none
                          : method == "osd_e" ? osd::search::exhaustive
                                              : osd::search::combinations,
                          parameters);
}

/// Returns whether the problem is unscaled min-sum without memory, on columns of which at least
/// half share one prior, or may do so in some shot. The marginals that it leaves to OSD would then
/// be mostly rounding errors.
bool may_stall(const bp::problem& problem) {
    if (problem.is_sum_product || problem.alphas != std::vector{1.0F} ||
        problem.legs.last_leg > 0 || !problem.legs.starts_with_gamma0 || problem.legs.gamma0 != 0)
        return false;
    std::map<double, size_t> counts;
    return problem.has_varying_priors || std::ranges::any_of(problem.prior_llrs, [&](double prior) {
               return 2 * ++counts[prior] >= problem.prior_llrs.size();
           });
}

} // namespace

std::unique_ptr<plan> make_bp_osd_plan(bp::problem problem, const std::string& precision,
                                       const osd::search& search, const model& model,
                                       const parameter_set& parameters, gpu::device& device) {
    problem.writes_marginals = true;
    // OSD takes most of the time, so half precision gains little, and single gives the host's bits.
    problem.prefers_single = true;
    // A named precision asks for the textbook algorithm, bit for bit.
    problem.breaks_ties = precision == "auto" && may_stall(problem);
    const bool scales_every_shot = problem.breaks_ties && !problem.has_varying_priors;
    if (scales_every_shot)
        problem.alphas = {bp::tie_breaking_alpha};
    cascade_stages stages{.passes_marginals = true};
    // OSD is planned first, because it refuses a large model at once.
    stages.second = osd::make_plan(problem, search, parameters, device);
    stages.first = bp::make_member_plan(problem, precision, parameters, device);
    if (scales_every_shot)
        stages.first->method += ", scaled by 0.999 to break ties";
    return make_cascade(std::move(stages),
                        {model.num_detectors(), model.num_observables(), problem.num_errors},
                        device);
}

decoder_type bp_osd_type() {
    decoder_type kind{
        {.name = "bp_osd",
         .summary = "Belief propagation, then ordered-statistics decoding, for any model",
         .parameters = bp_osd_parameters(),
         .runs_on_cuda = true,
         .never_gives_up = true,
         .make_plan =
             [](const model& model, const parameter_set& parameters, gpu::device& device) {
                 return make_bp_osd_plan(
                     first_stage_of(tanner_graph_of(model, parameters), parameters),
                     parameters.get<std::string>("precision"), second_stage_of(parameters), model,
                     parameters, device);
             },
         .extra_outputs = {"iterations", "marginals"},
         .tolerates_unexplained = true}};
    kind.check_parameters = [](const parameter_set& parameters, bool is_on_gpu) {
        second_stage_of(parameters);
        bp::check_implementation(first_stage_of(smallest_tanner_graph(), parameters),
                                 parameters.get<std::string>("precision"), parameters, is_on_gpu);
    };
    kind.agree_across_back_ends = bp::agree_on_precision;
    kind.reads_priors = decoder_type::priors_as::llrs;
    kind.cudaq.why_not_exported = "CUDA-Q has nv-qldpc-decoder in its place";
    return kind;
}

} // namespace gr::qec::decode
