// Gives a decoder the outputs `errors` and `marginals`, by wrapping its plan in a stage that
// converts arrays. For `errors`, the inner decoder works on a model in which each error flips an
// observable of its own, after the true ones.

#include "decode/compose/error_output.h"

#include "decode/api/model_parameters.h"
#include "decode/common/sliced_worker.h"
#include "decode/compose/error_output_kernels.h"
#include "gpu/for_each.h"

namespace gr::qec::decode {
namespace {

/// The errors that a decoder chooses among, which are the columns of its check matrix.
struct decoder_columns {
    decoder_columns(const decoder_type& kind, const model& source, const parameter_set& parameters)
        : reweighted(with_rate_or_rates(source, parameters)), has_basis(parameters.has(basis_key)),
          decoded(model_to_decode(source, parameters, has_basis ? reweighted : std::nullopt)),
          are_parts(kind.chooses_parts && decoded.model.is_decomposed()),
          keeps_decomposition(kind.uses_correlations != nullptr && decoded.model.is_decomposed()) {}

    const error_mechanisms& list() const {
        return are_parts ? decoded.model.components : decoded.model.errors;
    }

    /// Whether one more error, of probability 1, stands for the model's deterministic flips.
    bool has_deterministic_error() const {
        return !decoded.model.is_matrix && !decoded.model.deterministic_flips.empty();
    }
    size_t num_outputs() const { return list().size() + (has_deterministic_error() ? 1 : 0); }

    /// The model with the parameters' error rates, if they have any.
    std::optional<error_model> reweighted;
    bool has_basis;
    /// The model after `basis`. Without a basis, it leaves the error rates to the decoder.
    basis_model decoded;
    /// Whether the columns are the parts of decomposed errors.
    bool are_parts;
    /// Whether the decoder reads how errors are decomposed, even if it chooses whole ones.
    bool keeps_decomposition;
};

/// Gives the components of a model that is not decomposed the effects of their whole errors.
void copy_effects_to_components(error_model& tables) {
    std::vector<uint32_t> wholes(tables.components.size());
    for (size_t error = 0; error < tables.written.components.size(); ++error)
        for (const uint32_t component : tables.written.components[error])
            wholes[component] = tables.written.merged[error];
    tables.components.effects = {};
    for (const uint32_t whole : wholes)
        tables.components.effects.push_back(tables.errors.effects[whole]);
}

/// The model in which each column flips an observable of its own.
model with_own_observables(const decoder_columns& columns) {
    error_model tables = columns.decoded.model;
    std::vector<uint32_t> deterministic_flips = tables.deterministic_flips;
    uint32_t target = tables.num_detectors + tables.num_observables;
    util::csr_matrix effects;
    for (size_t column = 0; column < columns.list().size(); ++column, ++target) {
        effects.push_back(columns.list().effects[column]);
        effects.entries.push_back(target);
        ++effects.starts.back();
        // Such a column counts as having happened, and the decoder chooses whether to undo it.
        if (tables.is_matrix && tables.written.probabilities[column] > 0.5)
            deterministic_flips.push_back(target);
    }
    if (columns.has_deterministic_error())
        deterministic_flips.push_back(target++);

    tables.num_observables = target - tables.num_detectors;
    if (columns.are_parts)
        tables.components.effects = std::move(effects);
    else if (columns.keeps_decomposition || !tables.varying.empty())
        tables.errors.effects = std::move(effects);
    else
        tables = model_of_columns(tables.num_detectors, tables.num_observables, effects,
                                  columns.list().probabilities);
    if (!tables.varying.empty() && !tables.is_decomposed())
        copy_effects_to_components(tables);
    tables.deterministic_flips = std::move(deterministic_flips);
    tables.num_marker_observables = columns.num_outputs();
    return model_data::handle_for(std::move(tables));
}

/// Returns, for each of the caller's errors, how its marginal follows from the inner decoder's.
std::vector<marginal_rule> marginal_rules(const decoder_columns& columns) {
    const error_model& tables =
        columns.reweighted && !columns.has_basis ? *columns.reweighted : columns.decoded.model;
    std::vector<marginal_rule> rules;
    const error_mechanisms& errors = columns.are_parts ? columns.list() : tables.errors;
    for (size_t error = 0; error < errors.size(); ++error) {
        const double p =
            tables.is_matrix ? tables.written.probabilities[error] : errors.probabilities[error];
        const bool is_seen = !tables.detectors_of(errors.effects[error]).empty();
        rules.push_back({!is_seen  ? 0.0F
                         : p > 0.5 ? -1.0F
                                   : 1.0F,
                         static_cast<float>(std::log1p(-p) - std::log(p))});
    }
    // This adds the deterministic error's rule, and one for the padding of an empty row.
    rules.resize(std::max<size_t>(columns.num_outputs(), 1), {0, -HUGE_VALF});
    return rules;
}

/// Wraps another decoder's plan, and converts its results into outputs that have an entry for each
/// of the model's errors.
class error_output_plan final : public plan {
public:
    error_output_plan(const decoder_columns& columns, const model& source, parameter_map parameters,
                      const field_set& wanted, gpu::device& device, const inner_planner& plan_inner)
        : d_device(device),
          d_tables(device), d_shape{source.num_detectors(), source.num_observables(),
                                    columns.num_outputs(), columns.decoded.model.varying.size()},
          d_inner_shape{d_shape.num_detectors, d_shape.num_observables, columns.list().size()} {
        model inner_model = source;
        if (wanted.has("errors")) {
            inner_model = with_own_observables(columns);
            d_inner_shape.num_observables = inner_model.num_observables();
            d_converted.add("observables");
        }
        if (wanted.has("errors") && columns.has_basis) {
            for (const char* applied : {basis_key, error_rate_key, error_rates_key})
                parameters.erase(applied);
            d_inner_shape.num_detectors = inner_model.num_detectors();
            d_kept_detectors = d_tables.upload(columns.decoded.kept_detectors);
            d_converted.add("detectors");
        }
        if (wanted.has("marginals")) {
            d_marginal_rules = d_tables.upload(marginal_rules(columns));
            d_converted.add("marginals");
        }
        d_inner = plan_inner(inner_model, parameters);
        method = d_inner->method;
        // Each batch in flight has these large rows several times over, so few are in flight.
        constexpr size_t max_workers = 4;
        num_workers = std::min(d_inner->num_workers, max_workers);
        batch_shots = std::min(d_inner->batch_shots,
                               slice_capacity(d_inner_shape.bytes_of(d_converted), device));
    }

    const batch_shape& shape() const { return d_shape; }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        return std::make_unique<converting_worker>(*this, std::min(most_shots, batch_shots));
    }

    uint64_t num_sent_to_cpu() const override { return d_inner->num_sent_to_cpu(); }

private:
    /// Runs the inner decoder on scratch arrays, and converts those to the caller's.
    class converting_worker final : public sliced_worker {
    public:
        converting_worker(const error_output_plan& plan, size_t capacity)
            : sliced_worker(capacity), d_plan(plan), d_inner(plan.d_inner->make_worker(d_capacity)),
              d_memory(plan.d_device),
              d_scratch(plan.d_inner_shape.allocate(d_memory, plan.d_converted, d_capacity)) {}

        size_t most_shots() const override { return d_inner->most_shots(); }

    private:
        void enqueue_slice(gpu::queue& queue, const batch& whole, size_t first,
                           size_t count) override {
            constexpr size_t entries_worth_a_thread = 1 << 16;
            const batch_shape& shape = d_plan.d_shape;
            const batch_shape& inner_shape = d_plan.d_inner_shape;
            const auto gather = [&](const gather_bits& body) {
                if (body.to != nullptr)
                    gpu::enqueue_each(queue, count * util::item_bytes(body.num_bits), body,
                                      entries_worth_a_thread);
            };
            const batch outer = shape.slice(whole, first, count);
            batch inner = outer;
            inner.errors = nullptr;
            for (const field* row : d_plan.d_converted.list())
                set_array(inner, *row, array_of(d_scratch, *row));

            gather({outer.detectors, util::item_bytes(shape.num_detectors),
                    const_cast<uint8_t*>(d_scratch.detectors), inner_shape.num_detectors,
                    d_plan.d_kept_detectors, 0});
            d_inner->enqueue(queue, inner);
            if (d_scratch.observables != nullptr) {
                const size_t row_bytes = util::item_bytes(inner_shape.num_observables);
                gather({inner.observables, row_bytes, outer.observables, shape.num_observables,
                        nullptr, 0});
                gather({inner.observables, row_bytes, outer.errors, shape.num_errors, nullptr,
                        shape.num_observables});
            }
            if (outer.marginals != nullptr) {
                const size_t length = std::max<size_t>(shape.num_errors, 1);
                gpu::enqueue_each(queue, count * length,
                                  convert_marginals{inner.marginals, inner_shape.num_errors,
                                                    outer.marginals, length,
                                                    d_plan.d_marginal_rules},
                                  entries_worth_a_thread);
            }
        }

        const error_output_plan& d_plan;
        const std::unique_ptr<worker> d_inner;
        gpu::arena d_memory;
        const batch d_scratch;
    };

    gpu::device& d_device;
    gpu::arena d_tables;
    /// The rows that the caller sees, and those that the inner decoder sees.
    const batch_shape d_shape;
    batch_shape d_inner_shape;
    /// The fields whose rows differ between the two.
    field_set d_converted;
    /// The caller's bit for each of the inner decoder's detectors, where those are converted.
    const uint32_t* d_kept_detectors = nullptr;
    const marginal_rule* d_marginal_rules = nullptr;
    std::unique_ptr<plan> d_inner;
};

} // namespace

/// The errors that the outputs `errors` and `marginals` have an entry for, in order.
error_table output_errors(const decoder_type& kind, const model& source,
                          const parameter_map& parameters) {
    const decoder_columns columns(kind, source, {kind.name, kind.parameters, parameters});
    error_table table = error_table_of(columns.decoded.model, columns.list());
    if (columns.has_deterministic_error()) {
        table.detectors.push_back(table.certain_detectors);
        table.observables.push_back(table.certain_observables);
        table.probabilities.push_back(1);
    }
    if (columns.has_basis)
        for (std::vector<uint32_t>& detectors : table.detectors)
            for (uint32_t& detector : detectors)
                detector = columns.decoded.kept_detectors[detector];
    return {std::move(table.detectors), std::move(table.observables),
            std::move(table.probabilities)};
}

prepared with_error_outputs(const decoder_type& kind, const model& source,
                            const parameter_map& parameters, const field_set& wanted,
                            gpu::device& device, const inner_planner& plan_inner) {
    const decoder_columns columns(kind, source, {kind.name, kind.parameters, parameters});
    const auto planned = std::make_shared<error_output_plan>(columns, source, parameters, wanted,
                                                             device, plan_inner);
    return {&kind, &device, planned, planned->shape()};
}

} // namespace gr::qec::decode
