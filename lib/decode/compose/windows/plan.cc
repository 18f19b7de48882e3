#include "decode/compose/windows/plan.h"

#include "decode/api/model_parameters.h"
#include "decode/compose/windows/window_model.h"
#include "decode/registry.h"
#include "model/dem/graph_distance.h"
#include "model/dem/model_data.h"
#include "model/limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gr::qec::decode::windows {
namespace {

/// Each has a plan, with tables and perhaps a kernel or a thread of its own.
constexpr size_t most_window_kinds = 512;
constexpr uint64_t most_window_rounds = 1 << 16;

} // namespace

void check_window_parameters(const decoder_type& kind, const parameter_set& parameters) {
    for (const std::string& name : kind.per_error_rows)
        if (parameters.has(name))
            parameters.refuse(name, "does not go with windows, which have other errors");
}

std::string request::why_not_repeating() const {
    return sliding ? "sliding windows see a shot's tail"
           : error_rates || parameters.contains(error_rates_key) ? "error_rate_vec is given"
                                                                 : why_whole;
}

window_plan::window_plan(const model& model, request asked) : d_asked(std::move(asked)) {
    d_rounds = cut_into_rounds(
        model, d_asked.rounds, [this](const qec::model& sample) { return source_of(sample); },
        d_asked.why_not_repeating());
    for (const char* applied : {basis_key, error_rates_key})
        d_asked.parameters.erase(applied);
    if (d_asked.is_for_latency && d_decoder->is_quick_on_host)
        d_asked.device = &gpu::host_device();
    d_layout = chosen_layout();

    const uint64_t length = d_rounds.num_rounds;
    uint64_t count = d_layout->num_leading(length);
    const size_t period = d_rounds.period.size();
    if (period > 0) {
        uint64_t first_usual = 1;
        while (d_layout->leading(first_usual - 1).first <
               d_rounds.head.size() + d_rounds.max_error_span)
            ++first_usual;
        count = std::min(count, first_usual + period);
    }
    for (uint64_t index = 0; index < count; ++index) {
        d_leading.push_back(&kind_of(d_layout->leading(index), length));
        d_gaps.push_back(d_layout->has_gap_before(index)
                             ? &kind_of(d_layout->gap_before(index), length)
                             : nullptr);
    }
    const uint64_t usual_length =
        length != endless_rounds
            ? length
            : d_rounds.head.size() + period * d_layout->shortest_split() + d_rounds.tail.size();
    d_usual_last = &kind_of(d_layout->last(usual_length), usual_length);
    if (d_asked.is_for_latency && length == endless_rounds &&
        d_kinds.size() + d_layout->shortest_split() > most_window_kinds)
        throw bad_parameter(
            "step",
            fmt::format("step and buffer are too long for endless: shots of up to {} rounds "
                        "would each need a plan, and there is room for {}",
                        d_layout->shortest_split(), most_window_kinds - d_kinds.size()));
}

round_source window_plan::source_of(const model& model) {
    const bool is_on_gpu = d_asked.device->is_cuda() && !d_asked.is_for_latency;
    d_decoder = &choose(d_asked.name, model, d_asked.parameters, is_on_gpu);
    const parameter_set parameters(d_decoder->name, d_decoder->parameters, d_asked.parameters);
    check_window_parameters(*d_decoder, parameters);
    check_takes(*d_decoder, model);

    const parameter_set rates = d_asked.error_rates
                                    ? parameter_set("sliding_window", {error_rates_parameter()},
                                                    {{error_rates_key, *d_asked.error_rates}})
                                    : parameters;
    basis_model kept = tables_to_decode(model, parameters, with_error_rates(model, rates));
    round_source made{.tables = std::move(kept.tables),
                      .kept_detectors = std::move(kept.kept_detectors)};
    if (d_decoder->chooses_parts && !made.tables.why_not_matchable.empty())
        rates.refuse(error_rates_key, "needs a model whose errors are not decomposed");
    d_is_correlated =
        d_decoder->uses_correlations != nullptr && d_decoder->uses_correlations(parameters);
    if (d_decoder->chooses_parts)
        made.view = d_is_correlated ? round_source::error_view::correlated_components
                                    : round_source::error_view::components;
    d_merges = d_is_correlated || d_decoder->merges_errors_itself == nullptr ||
               !d_decoder->merges_errors_itself(parameters);
    if (d_asked.measurements_of)
        made.measurements = d_asked.measurements_of(model);
    if (!d_asked.sliding && d_asked.buffer == 0)
        d_distance = graph_distance(made.tables);
    return made;
}

layout window_plan::chosen_layout() const {
    if (d_asked.sliding)
        return {d_asked.step, *d_asked.sliding};
    size_t widest = 0;
    for (const round_kind& kind : d_rounds.kinds)
        widest = std::max(widest, kind.kept_detectors.size());
    // A round has about the square of the distance in detectors, and BP prefers short windows.
    const auto guess = static_cast<uint64_t>(std::ceil(0.7 * std::sqrt(widest)));
    const uint64_t least = std::max(1U, d_rounds.max_error_span);
    const auto checked = [&](const char* name, uint64_t given, uint64_t fallback) {
        if (given != 0 && (given < least || given > most_window_rounds))
            throw bad_parameter(
                name, fmt::format("{} must be from {} to {} rounds, not {}: an error of this model "
                                  "reaches {} beyond its first",
                                  name, least, most_window_rounds, given, d_rounds.max_error_span));
        return given != 0 ? given : std::max(least, fallback);
    };
    const uint64_t buffer = checked("buffer", d_asked.buffer, d_distance != 0 ? d_distance : guess);
    // Buffers are decoded twice, which gives a decoder two chances to give up on them.
    const uint64_t step = d_decoder->never_gives_up ? buffer : 2 * buffer;
    return {d_rounds, checked("step", d_asked.step, step), buffer};
}

const window_kind& window_plan::kind_of(const window& shape, uint64_t length) {
    // The last window's core is not part of its model.
    std::vector<uint64_t> contents{shape.end - shape.first,
                                   shape.is_open_before,
                                   shape.is_open_after,
                                   shape.is_last,
                                   shape.is_last ? 0 : shape.core_first - shape.first,
                                   shape.end - shape.core_end};
    // A correlated fault that starts before a closed window can still have a part inside it.
    const uint64_t before = shape.is_open_before || d_is_correlated
                                ? std::min<uint64_t>(shape.first, d_rounds.max_error_span)
                                : 0;
    for (uint64_t round = shape.first - before; round < shape.end; ++round)
        contents.push_back(d_rounds.kind_of(round, length));
    if (const auto known = d_by_contents.find(contents); known != d_by_contents.end())
        return *known->second;
    if (d_kinds.size() == most_window_kinds)
        throw std::invalid_argument(fmt::format(
            "more than {} windows differ from one another: use a longer step", most_window_kinds));

    window_model made(d_rounds, shape, length, d_merges);
    limits::detectors.check(made.sources.size(), "a window");
    limits::observables.check(made.tables.num_observables, "a window, with its seams,");
    const prepared chosen = prepare(d_decoder->name, model_data::handle_for(std::move(made.tables)),
                                    d_asked.parameters, *d_asked.device);
    if (!d_on_device)
        d_on_device.emplace(*chosen.device);
    const auto view_in = [&](gpu::arena& memory) {
        return window_view{memory.upload(made.sources),
                           memory.upload(made.seams),
                           static_cast<uint32_t>(made.sources.size()),
                           d_rounds.num_observables,
                           static_cast<uint32_t>(made.seams.size()),
                           std::ranges::any_of(made.sources, [](const round_bit& each) {
                               return each.bit >= syndrome_map::inverted;
                           })};
    };
    d_kinds.push_back({d_kinds.size(), chosen, view_in(d_on_host), view_in(*d_on_device)});
    return *(d_by_contents[contents] = &d_kinds.back());
}

size_t window_plan::folded(uint64_t index) const {
    const size_t first_usual = d_leading.size() - d_rounds.period.size();
    return index < d_leading.size() ? index
                                    : first_usual + (index - first_usual) % d_rounds.period.size();
}

const window_kind& window_plan::last(uint64_t length) {
    const bool is_usual =
        d_rounds.num_rounds != endless_rounds || d_layout->num_leading(length) > 0;
    return is_usual ? *d_usual_last : kind_of(d_layout->last(length), length);
}

std::string window_plan::method() const {
    return fmt::format("{} windows with a step of {} and a buffer of {} rounds; {}",
                       d_layout->is_parallel() ? "parallel" : "sliding", d_layout->step(),
                       d_layout->buffer(), chosen().plan->method);
}

} // namespace gr::qec::decode::windows
