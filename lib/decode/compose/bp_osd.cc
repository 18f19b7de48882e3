#include "decode/bp/planning.h"
#include "decode/osd/osd.h"

namespace gr::qec::decode {
namespace osd {
namespace {

/// By the names of the `ldpc` package.
std::vector<parameter_spec> bp_osd_parameters() {
    using enum parameter_type;
    std::vector<parameter_spec> specs{
        {"max_iter", integer, int64_t{100}, "Most iterations before OSD", 1, bp::most_iterations},
        {.name = "bp_method",
         .type = word,
         .default_value = std::string("minimum_sum"),
         .help = "The rule of belief propagation",
         .choices = {"minimum_sum", "product_sum"}},
        {"ms_scaling_factor", real, 1.0, "Min-sum scaling; 0 is a ramp towards 1", 0, 10},
        {.name = "osd_method",
         .type = word,
         .default_value = std::string("osd_cs"),
         .help = "Order 0, exhaustive, or a combination sweep",
         .choices = {"osd_0", "osd_e", "osd_cs"}},
        {"osd_order", integer, int64_t{10}, "How many errors outside the basis are combined", 0,
         1e9},
        {.name = "precision",
         .type = word,
         .default_value = std::string("auto"),
         .help = "auto is single",
         .choices = {"auto", "single", "double"}}};
    for (const parameter_spec& spec : bp::common_parameters())
        if (spec.name == "basis" || spec.name == "threads")
            specs.push_back(spec);
    return specs;
}

std::unique_ptr<plan> make_bp_osd_plan(const model& model, const parameter_set& parameters,
                                       gpu::device& device) {
    bp::problem made = bp::problem_of(model, parameters);
    made.legs.last_leg_iterations = parameters.get<int64_t>("max_iter");
    made.legs.starts_with_gamma0 = true;
    made.is_sum_product = parameters.get<std::string>("bp_method") == "product_sum";
    made.alphas =
        bp::alphas_of(made.is_sum_product ? 1 : parameters.get<double>("ms_scaling_factor"), 1);
    made.limit = static_cast<float>(bp::widest_limit);
    const auto& method = parameters.get<std::string>("osd_method");
    const bool has_order = method != "osd_0" && parameters.get<int64_t>("osd_order") > 0;
    made.last_resort = search_of(!has_order          ? search::none
                                 : method == "osd_e" ? search::exhaustive
                                                     : search::combinations,
                                 parameters);
    return make_plan(made, parameters.get<std::string>("precision") == "double", parameters,
                     device);
}

} // namespace
} // namespace osd

factory bp_osd_factory() {
    return {.name = "bp_osd",
            .summary = "Belief propagation, then ordered-statistics decoding, for any model",
            .parameters = osd::bp_osd_parameters(),
            .runs_on_cuda = true,
            .counts_iterations = true,
            .never_gives_up = true,
            .make_plan = osd::make_bp_osd_plan};
}

} // namespace gr::qec::decode
