// Implements the public class `model` and its private state. A model is made from the text of a
// detector error model, from a circuit by Stim's error analysis, or from check matrices.

#include "model/circuit/analysis_memory.h"
#include "model/circuit/basis.h"
#include "model/circuit/circuit_data.h"
#include "model/circuit/round_sizes.h"
#include "model/dem/decomposition_repair.h"
#include "model/dem/model_data.h"
#include "model/io/stim_text.h"
#include "model/limits.h"
#include "util/bits.h"

#include <fmt/format.h>
#include <stim/simulators/error_analyzer.h>

#include <set>
#include <utility>

namespace gr::qec {
namespace {

/// Flattens Stim's detector error model, and converts it to ours.
error_model convert_dem(const stim::DetectorErrorModel& dem, size_t num_detectors,
                        size_t num_observables) {
    error_model_builder builder(num_detectors, num_observables);
    std::vector<std::vector<uint32_t>> components;
    dem.iter_flatten_error_instructions([&](const stim::DemInstruction& error) {
        components.assign(1, {});
        for (const stim::DemTarget& target : error.target_data) {
            if (target.is_separator())
                components.emplace_back();
            else
                components.back().push_back(target.raw_id() +
                                            (target.is_observable_id() ? num_detectors : 0));
        }
        builder.add(error.arg_data[0], components);
    });
    return with_repaired_decompositions(std::move(builder).finish());
}

/// Parses the text of a detector error model.
std::shared_ptr<const model_data> parse_model(const stim_text& source) {
    const stim::DetectorErrorModel dem = parse_dem(source);
    return std::make_shared<model_data>(
        convert_dem(dem, dem.count_detectors(), dem.count_observables()), source.origin,
        round_sizes_of(dem));
}

/// Runs Stim's error analysis. As sinter does, it takes the outcomes of a Pauli channel as
/// independent errors.
stim::DetectorErrorModel analyse_errors(const stim::Circuit& circuit, bool decompose,
                                        bool fold_loops = true) {
    return stim::ErrorAnalyzer::circuit_to_detector_error_model(
        circuit, decompose, fold_loops, /*allow_gauge_detectors=*/false,
        /*approximate_disjoint_errors_threshold=*/1, /*ignore_decomposition_failures=*/false,
        /*block_decomposition_from_introducing_remnant_edges=*/false);
}

/// Analyses the circuit without decomposing its errors. Throws std::invalid_argument, with the
/// circuit's name, if Stim cannot.
stim::DetectorErrorModel analyse_whole_errors(const stim::Circuit& circuit,
                                              const std::string& name) {
    try {
        return analyse_errors(circuit, false);
    } catch (const std::logic_error& error) {
        throw std::invalid_argument(fmt::format("{} has no error model: {}", name, error.what()));
    }
}

/// Analyses the circuit, with decomposed errors if Stim can decompose them and whole ones
/// otherwise.
stim::DetectorErrorModel analyse_errors(const circuit_data& source) {
    try {
        return analyse_errors(source.stim, true);
    } catch (const std::invalid_argument&) {
        // If the fault was anything but a failed decomposition, this call throws it again.
        return analyse_whole_errors(source.stim, source.name);
    }
}

/// Converts a circuit's detector error model to ours, after checking it against the size limits.
error_model convert_checked_dem(const stim::DetectorErrorModel& dem, const circuit_data& source) {
    check_limits(dem, "the error model of " + source.name);
    return convert_dem(dem, source.stats.num_detectors, source.stats.num_observables);
}

/// Returns whether every error with more than two detectors contains another error with one or two.
/// Stim cannot decompose a model without that.
bool has_edge_in_each_hyperedge(const error_model& model) {
    // An error with one detector is listed as that detector twice.
    std::set<std::pair<uint32_t, uint32_t>> edges;
    for (size_t error = 0; error < model.errors.size(); ++error)
        if (const auto ends = model.detectors_of(model.errors.effects[error]);
            !ends.empty() && ends.size() <= 2)
            edges.emplace(ends.front(), ends.back());
    const auto contains_edge = [&](std::span<const uint32_t> detectors) {
        for (const uint32_t first : detectors)
            for (auto edge = edges.lower_bound({first, first});
                 edge != edges.end() && edge->first == first; ++edge)
                if (std::ranges::binary_search(detectors, edge->second))
                    return true;
        return detectors.empty();
    };
    for (size_t error = 0; error < model.errors.size(); ++error)
        if (!contains_edge(model.detectors_of(model.errors.effects[error])))
            return false;
    return true;
}

/// Decomposes a circuit's errors with its loops unrolled, or returns nothing if Stim cannot. In a
/// folded loop, Stim does not see the edges that come from outside the loop. `whole` is the
/// circuit's model without decompositions, which rules out most codes before the slow analysis.
std::optional<error_model> decomposed_when_unrolled(const circuit_data& source,
                                                    const error_model& whole) {
    if (source.stim.blocks.empty() || !has_edge_in_each_hyperedge(whole))
        return std::nullopt;
    try {
        return convert_checked_dem(analyse_errors(source.stim, true, /*fold_loops=*/false), source);
    } catch (const std::invalid_argument&) {
        return std::nullopt;
    }
}

/// Returns whether some error flips no detector.
bool has_undetected_errors(const error_model& model) {
    for (size_t error = 0; error < model.errors.size(); ++error)
        if (model.detectors_of(model.errors.effects[error]).empty())
            return true;
    return false;
}

/// Throws std::invalid_argument if an error that flips an observable is detected, but by none of
/// the `kept` detectors. Dropping the wrong basis would otherwise leave a model that decodes
/// quickly and predicts nothing.
void check_observables_stay_detected(const error_model& model, const std::vector<uint32_t>& kept,
                                     const std::string& basis) {
    for (size_t error = 0; error < model.errors.size(); ++error) {
        const auto effect = model.errors.effects[error];
        const auto detectors = model.detectors_of(effect);
        const bool is_detected = std::ranges::any_of(detectors, [&](uint32_t detector) {
            return std::ranges::binary_search(kept, detector);
        });
        if (!is_detected && !detectors.empty() && detectors.size() < effect.size())
            throw std::invalid_argument(fmt::format(
                "the {} detectors alone miss errors that flip observable L{}: keep the other "
                "basis, or both",
                basis, model.observables_of(effect).front()));
    }
}

} // namespace

/// Returns the public form of `errors`, which are the whole errors or the components of that model.
error_table error_table_of(const error_model& model, const error_mechanisms& errors) {
    const auto detectors_of = [&](std::span<const uint32_t> effect) {
        return std::vector(effect.begin(), effect.begin() + std::ssize(model.detectors_of(effect)));
    };
    error_table table{.probabilities = errors.probabilities,
                      .certain_detectors = detectors_of(model.deterministic_flips),
                      .certain_observables = model.observables_of(model.deterministic_flips)};
    for (size_t error = 0; error < errors.size(); ++error) {
        table.detectors.push_back(detectors_of(errors.effects[error]));
        table.observables.push_back(model.observables_of(errors.effects[error]));
    }
    return table;
}

/// The file that a circuit was read from, if any.
std::optional<file_identity> origin_of(const circuit& source) {
    return circuit_data::of(source).origin;
}

model_data::model_data(error_model dem, std::optional<file_identity> origin,
                       std::vector<size_t> round_sizes)
    : num_detectors(dem.num_detectors), num_observables(dem.num_observables), origin(origin),
      has_varying_priors(!dem.varying.empty()), d_round_sizes(std::move(round_sizes)),
      d_error_model(std::move(dem)) {}

model_data::model_data(const model_data& source, error_model errors)
    : num_detectors(source.num_detectors), num_observables(source.num_observables),
      origin(source.origin), circuit(source.circuit), has_varying_priors(!errors.varying.empty()),
      has_other_errors(true), d_round_sizes(source.d_round_sizes), d_error_model(std::move(errors)),
      d_is_unrolled(source.is_matchable_only_unrolled()) {}

model_data::model_data(const qec::circuit& source)
    : num_detectors(source.num_detectors()), num_observables(source.num_observables()),
      origin(origin_of(source)), circuit(source) {}

model_data::model_data(const qec::circuit& source, error_model errors)
    : num_detectors(source.num_detectors()), num_observables(source.num_observables()),
      origin(origin_of(source)), circuit(source), has_other_errors(true),
      d_error_model(std::move(errors)) {}

model model_data::with_errors(const qec::circuit& source, const model& errors) {
    if (source.num_detectors() != errors.num_detectors() ||
        source.num_observables() != errors.num_observables())
        throw std::invalid_argument(fmt::format(
            "the circuit has {} detectors and {} observables, but the error model has {} and {}",
            source.num_detectors(), source.num_observables(), errors.num_detectors(),
            errors.num_observables()));
    return model(std::make_shared<model_data>(source, of(errors).get_error_model()));
}

const error_model& model_data::get_error_model() const {
    const std::lock_guard lock(d_mutex);
    if (!d_error_model) {
        const circuit_data& source = circuit_data::of(*circuit);
        check_memory_to_analyse(source.stim, source.name);
        d_error_model = convert_checked_dem(analyse_errors(source), source);
        if (!d_error_model->why_not_matchable.empty()) {
            d_error_model->why_not_matchable += ", and Stim cannot decompose this circuit's errors";
            if (std::optional<error_model> unrolled =
                    decomposed_when_unrolled(source, *d_error_model)) {
                d_error_model = std::move(unrolled);
                d_is_unrolled = true;
            }
        }
    }
    return *d_error_model;
}

/// Returns whether Stim could decompose the circuit's errors only with its loops unrolled.
bool model_data::is_matchable_only_unrolled() const {
    get_error_model();
    return d_is_unrolled;
}

std::vector<size_t> model_data::round_sizes() const {
    return circuit ? round_sizes_of(circuit_data::of(*circuit).stim) : d_round_sizes;
}

/// Returns the model of the "X" or the "Z" detectors alone.
basis_model model_data::one_basis(const std::string& basis) const {
    if (basis != "X" && basis != "Z")
        throw std::invalid_argument(fmt::format("basis must be X or Z, not '{}'", basis));
    if (!circuit)
        throw std::invalid_argument("keeping one basis needs a model made from a circuit: a "
                                    "detector error model does not say which detectors are which");
    const circuit_data& source = circuit_data::of(*circuit);
    check_memory_to_analyse(source.stim, source.name, /*keeps_one_basis=*/true);
    std::vector<uint32_t> kept = detectors_of_basis(source, basis[0]);
    const auto analysed = [&] {
        return convert_checked_dem(
            analyse_whole_errors(with_other_detectors_emptied(source, kept), source.name), source);
    };
    error_model reduced =
        restrict_to_detectors(has_other_errors ? get_error_model() : analysed(), kept);
    if (has_undetected_errors(reduced))
        check_observables_stay_detected(get_error_model(), kept, basis);
    return {std::move(kept), std::move(reduced)};
}

model::model(std::shared_ptr<const model_data> data) : d_data(std::move(data)) {}

model model::from_dem_file(const std::string& path) {
    return model(parse_model(read_stim_text(path)));
}

model model::from_dem_text(const std::string& text) {
    return model(parse_model({"the model", text}));
}

model model::from_circuit(const qec::circuit& circuit) {
    return model(std::make_shared<model_data>(circuit));
}

model model::from_matrices(const std::vector<std::vector<uint32_t>>& checks,
                           const std::vector<std::vector<uint32_t>>& observables,
                           const std::vector<double>& probabilities) {
    limits::detectors.check(checks.size(), "the matrix");
    limits::observables.check(observables.size(), "the matrix");
    limits::errors.check(probabilities.size(), "the matrix");
    util::csr_matrix targets;
    for (const auto* rows : {&checks, &observables}) {
        for (size_t row = 0; row < rows->size(); ++row) {
            const std::vector<uint32_t>& errors = (*rows)[row];
            if (!errors.empty() && std::ranges::max(errors) >= probabilities.size())
                throw std::invalid_argument(
                    fmt::format("{} {} names error {}, but there are {} probabilities",
                                rows == &checks ? "detector" : "observable", row,
                                std::ranges::max(errors), probabilities.size()));
            limits::model_size.check(targets.entries.size() + errors.size(), "the matrix");
            targets.push_back(errors);
        }
    }
    return model(std::make_shared<model_data>(
        model_of_columns(checks.size(), observables.size(),
                         util::transposed(targets, probabilities.size()), probabilities),
        std::nullopt));
}

model model::one_basis(const std::string& basis) const {
    auto [kept, dem] = d_data->one_basis(basis);
    // Each round keeps those of its detectors that are in the basis. A round with none is dropped.
    std::vector<size_t> sizes;
    size_t end = 0;
    auto next = kept.begin();
    for (const size_t size : round_sizes())
        if (const auto first = std::exchange(next, std::lower_bound(next, kept.end(), end += size));
            first != next)
            sizes.push_back(next - first);
    return model(std::make_shared<model_data>(std::move(dem), d_data->origin, std::move(sizes)));
}

std::vector<size_t> model::round_sizes() const { return d_data->round_sizes(); }

error_table model::errors() const {
    return error_table_of(d_data->get_error_model(), d_data->get_error_model().errors);
}

error_table model::parts() const {
    const error_model& dem = d_data->get_error_model();
    if (!dem.why_not_matchable.empty())
        throw std::invalid_argument(dem.why_not_matchable);
    return error_table_of(dem, dem.components);
}

std::string model::text() const {
    const error_model& dem = d_data->get_error_model();
    std::string lines;
    for (size_t error = 0; error < dem.errors.size(); ++error)
        lines += fmt::format("error({}){}\n", dem.errors.probabilities[error],
                             dem.targets_text(dem.errors.effects[error]));
    if (!dem.deterministic_flips.empty())
        lines += fmt::format("error(1){}\n", dem.targets_text(dem.deterministic_flips));
    if (num_detectors() > 0)
        lines += fmt::format("detector D{}\n", num_detectors() - 1);
    if (num_observables() > 0)
        lines += fmt::format("logical_observable L{}\n", num_observables() - 1);
    return lines;
}

size_t model::num_detectors() const { return d_data->num_detectors; }
size_t model::num_observables() const { return d_data->num_observables; }
size_t model::detector_bytes() const { return util::item_bytes(num_detectors()); }
size_t model::observable_bytes() const { return util::item_bytes(num_observables()); }
size_t model::num_errors() const { return d_data->get_error_model().errors.size(); }
std::optional<circuit> model::circuit() const { return d_data->circuit; }

} // namespace gr::qec
