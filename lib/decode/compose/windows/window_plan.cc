// This file plans window decoding. It cuts a model into rounds, chooses the sizes of the windows,
// and prepares one decoder for each kind of window, meaning each set of windows with the same
// contents. A leading window is any window but the last one and those that fill the gaps between
// parallel windows.

#include "decode/compose/windows/window_plan.h"

#include "decode/api/model_parameters.h"
#include "decode/compose/windows/window_model.h"
#include "decode/registry.h"
#include "model/dem/graph_distance.h"
#include "model/dem/matching_soundness.h"
#include "model/dem/model_data.h"
#include "model/limits.h"
#include "model/rounds/round_observables.h"
#include "util/resource_limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gr::qec::decode::windows {
namespace {

/// The number of kinds is limited because each has a decoder's plan, with tables and perhaps a
/// kernel or a thread of its own.
constexpr size_t max_window_kinds = 512;
/// The longest step or buffer that may be requested.
constexpr uint64_t max_window_rounds = 1 << 16;

/// Returns a stand-in for an unknown code distance. A cycle of checks, which takes that many
/// rounds, has about the square of the distance in detectors, and BP prefers short windows.
uint64_t guess_distance(const round_model& rounds, uint64_t rounds_per_cycle) {
    std::vector<size_t> sizes;
    for (const round_kind& kind : rounds.kinds)
        sizes.push_back(kind.kept_detectors.size());
    std::ranges::sort(sizes);
    // The widest round may be the final readout, which is a whole cycle by itself.
    const size_t cycle_size = std::max(sizes.back(), rounds_per_cycle * sizes[sizes.size() / 2]);
    return static_cast<uint64_t>(std::ceil(0.7 * std::sqrt(cycle_size)));
}

/// Refuses a window whose model would be too large, before that is built.
void check_window_size(const round_model& rounds, const window& shape, uint64_t length) {
    constexpr double bytes_per_error = 300;
    uint64_t num_detectors = 0;
    uint64_t num_errors = 0;
    for (uint64_t round = shape.first; round < shape.end; ++round) {
        const round_kind& kind = rounds.kinds[rounds.kind_of(round, length)];
        num_detectors += kind.kept_detectors.size();
        num_errors += kind.errors.size();
    }
    limits::detectors.check(num_detectors, "a window");
    util::check_memory(bytes_per_error * static_cast<double>(num_errors),
                       fmt::format("a window of {} rounds", shape.end - shape.first),
                       "use a shorter step and buffer");
}

/// Moves all rounds of a shot of fixed length into its head, so that windows may lie anywhere.
void unfold(round_model& rounds) {
    std::vector<uint32_t> all;
    for (uint64_t round = 0; round < rounds.num_rounds; ++round)
        all.push_back(rounds.kind_of(round, rounds.num_rounds));
    rounds.head = std::move(all);
    rounds.period.clear();
    rounds.tail.clear();
}

/// Inverts a window's `sources`, for its `num_rounds` packed rounds of `row_bytes` each.
std::vector<uint32_t> detectors_by_bit(const std::vector<round_bit>& sources, size_t num_rounds,
                                       size_t row_bytes) {
    std::vector detectors(num_rounds * 8 * row_bytes, window_kind::no_detector);
    for (uint32_t detector = 0; detector < sources.size(); ++detector) {
        const auto [round, bit] = sources[detector];
        detectors[8 * row_bytes * round + (bit & ~syndrome_map::inverted)] = detector;
    }
    return detectors;
}

} // namespace

void check_window_parameters(const decoder_type& kind, const parameter_set& parameters) {
    for (const std::string& name : kind.per_error_rows)
        if (parameters.has(name))
            parameters.refuse(name, "does not go with windows, which have other errors");
}

/// Returns why the model's rounds cannot be treated as periodic, or an empty string if the request
/// allows that.
std::string request::why_not_periodic() const {
    return sliding ? "sliding windows see a shot's tail"
           : error_rates || parameters.contains(error_rates_key) ? "error_rate_vec is given"
                                                                 : caller_why_not_periodic;
}

window_plan::window_plan(const model& model, request options) : d_request(std::move(options)) {
    if (d_request.given_rounds) {
        source_of(model);
        d_rounds = std::move(*d_request.given_rounds);
    } else {
        d_rounds = cut_into_rounds(
            model, d_request.rounds, [this](const qec::model& sample) { return source_of(sample); },
            d_request.why_not_periodic());
    }
    for (const char* applied : {basis_key, error_rates_key})
        d_choice.parameters.erase(applied);
    if (d_request.is_for_latency && d_choice.kind->is_quick_on_host)
        d_request.device = &gpu::host_device();
    d_request.commits_early |= d_request.is_for_latency && has_early_observable();
    if (d_request.commits_early && d_rounds.num_rounds != endless_rounds)
        unfold(d_rounds);
    d_layout = choose_layout();
    if (d_choice.kind->chooses_parts && !d_is_correlated)
        drop_unobserved_detectors(d_rounds);

    // Plan the leading windows until they are clear of the shot's head, and then one more for each
    // round of the period. All later ones repeat those.
    const uint64_t length = d_rounds.num_rounds;
    uint64_t count = d_layout->num_leading(length);
    const size_t period = d_rounds.period.size();
    if (period > 0) {
        uint64_t first_periodic = 1;
        while (d_layout->leading(first_periodic - 1).first <
               d_rounds.head.size() + d_rounds.max_error_span)
            ++first_periodic;
        count = std::min(count, first_periodic + period);
    }
    for (uint64_t index = 0; index < count; ++index) {
        d_leading.push_back(&kind_of(d_layout->leading(index), length));
        d_gaps.push_back(d_layout->has_gap_before(index)
                             ? &kind_of(d_layout->gap_before(index), length)
                             : nullptr);
    }
    plan_last_window();
}

/// Returns whether some observable's readout and errors end well before the shot does.
bool window_plan::has_early_observable() const {
    const std::vector<uint64_t> readouts = readout_horizons(d_rounds);
    const std::vector<uint64_t> flips = flip_horizons(d_rounds, false);
    const uint64_t limit = d_rounds.num_rounds == endless_rounds
                               ? d_rounds.head.size() + d_rounds.max_error_span + 1
                               : d_rounds.num_rounds - 1;
    for (size_t observable = 0; observable < readouts.size(); ++observable)
        if (readouts[observable] > 0 && std::max(readouts[observable], flips[observable]) < limit)
            return true;
    return false;
}

void window_plan::plan_last_window() {
    uint64_t length = d_rounds.num_rounds;
    const size_t period = d_rounds.period.size();
    if (length == endless_rounds)
        length = d_request.likely_length != 0
                     ? d_request.likely_length
                     : d_rounds.head.size() + period * d_layout->min_split_length() +
                           d_rounds.tail.size();
    d_typical_last = &kind_of(d_layout->last(length), length);
    if (!d_request.is_for_latency || d_rounds.num_rounds != endless_rounds)
        return;
    // Each number of periods that is too small for a leading window will need a kind of its own.
    // Without masking, so will each last window that sees the head, and each size of the others.
    const uint64_t num_lengths =
        d_layout->min_split_length() +
        (d_layout->masks_last() ? 0 : 2 * d_layout->stride() + d_layout->buffer());
    if (d_kinds.size() + num_lengths / period > max_window_kinds)
        throw bad_parameter(
            "step",
            fmt::format("step and buffer are too long for endless: shots of up to {} rounds "
                        "would each need a plan, and there is room for {}",
                        num_lengths, max_window_kinds - d_kinds.size()));
}

/// Chooses the decoder, and returns the model's errors in the form that it needs.
round_source window_plan::source_of(const model& model) {
    const bool is_on_gpu = d_request.device->is_cuda() && !d_request.is_for_latency;
    d_choice = choose_decoder(d_request.name, model, d_request.parameters, is_on_gpu);
    const parameter_set parameters(d_choice.kind->name, d_choice.kind->parameters,
                                   d_choice.parameters);
    check_window_parameters(*d_choice.kind, parameters);
    d_choice.warning = soundness_warning(*d_choice.kind, model);

    const parameter_set rates = d_request.error_rates
                                    ? parameter_set("sliding_window", {error_rates_parameter()},
                                                    {{error_rates_key, *d_request.error_rates}})
                                    : parameters;
    const auto rated = with_written_rates(model, rates, d_choice.kind->chooses_parts);
    check_accepts_model(*d_choice.kind, rated.value_or(model));
    basis_model kept = model_to_decode(rated.value_or(model), parameters,
                                       rated ? std::nullopt : with_error_rates(model, rates));
    round_source result{.tables = std::move(kept.model),
                        .kept_detectors = std::move(kept.kept_detectors)};
    d_is_correlated =
        d_choice.kind->uses_correlations != nullptr && d_choice.kind->uses_correlations(parameters);
    // A herald counts only together with the other components of its errors.
    d_is_correlated |= d_choice.kind->chooses_parts && !heralds_of(result.tables).empty();
    if (d_choice.kind->chooses_parts)
        result.view = d_is_correlated ? round_source::error_view::correlated_components
                                      : round_source::error_view::components;
    d_merges_errors = d_is_correlated || d_choice.kind->merges_errors_itself == nullptr ||
                      !d_choice.kind->merges_errors_itself(parameters);
    if (d_request.measurements_of)
        result.measurements = d_request.measurements_of(model);
    if (!d_request.sliding && d_request.buffer == 0)
        d_distance = graph_distance(result.tables);
    return result;
}

/// Checks the requested step and buffer, and fills in their defaults.
layout window_plan::choose_layout() const {
    if (d_request.sliding)
        return {d_rounds, d_request.step, *d_request.sliding};
    // One error can cross this many rounds, so a chain of n errors can cross n times as many. It is
    // more than 1 where a round is only part of a cycle of checks, as in a honeycomb code.
    const uint64_t min_rounds = std::max(1U, d_rounds.max_error_span);
    const uint64_t distance = d_distance != 0 ? d_distance : guess_distance(d_rounds, min_rounds);
    const auto checked = [&](const char* name, uint64_t requested, uint64_t fallback) {
        if (requested != 0 && (requested < min_rounds || requested > max_window_rounds))
            throw bad_parameter(
                name, fmt::format("{} must be from {} to {} rounds, not {}: an error of this model "
                                  "reaches {} beyond its first",
                                  name, min_rounds, max_window_rounds, requested,
                                  d_rounds.max_error_span));
        return requested != 0 ? requested : std::max(min_rounds, fallback);
    };
    const uint64_t buffer = checked("buffer", d_request.buffer, min_rounds * distance);
    // Buffer regions are decoded twice, which gives a decoder two chances to give up on them. So a
    // decoder that can give up gets a longer step, and with it fewer buffer regions.
    const uint64_t step =
        checked("step", d_request.step, d_choice.kind->never_gives_up ? buffer : 2 * buffer);
    if (d_request.commits_early)
        return {d_rounds, step, checked("gap", d_request.gap, step), buffer};
    return {d_rounds, step, buffer};
}

/// Returns the kind of a window in a shot of `length` rounds, and plans it if it is new.
const window_kind& window_plan::kind_of(const window& shape, uint64_t length) {
    // Two windows with the same `contents` have the same model. The last window commits every error
    // that it chooses, so the start of its commit region does not affect its model.
    std::vector<uint64_t> contents{shape.end - shape.first,
                                   shape.is_open_before,
                                   shape.is_open_after,
                                   shape.is_last,
                                   shape.is_last ? 0 : shape.commit_first - shape.first,
                                   shape.end - shape.commit_end};
    // Errors that start before the window matter if it is open there. They also matter to a
    // correlated decoder, since such an error can have a component that lies wholly inside. In
    // given rounds, a whole error may lie in the round after its own.
    const uint64_t before = shape.is_open_before || d_is_correlated || d_request.given_rounds
                                ? std::min<uint64_t>(shape.first, d_rounds.max_error_span)
                                : 0;
    for (uint64_t round = shape.first - before; round < shape.end; ++round)
        contents.push_back(d_rounds.kind_of(round, length));
    if (const auto known = d_kind_by_contents.find(contents); known != d_kind_by_contents.end())
        return *known->second;
    if (d_kinds.size() == max_window_kinds)
        throw std::invalid_argument(fmt::format(
            "more than {} windows differ from one another: use a longer step", max_window_kinds));

    check_window_size(d_rounds, shape, length);
    window_model cut(d_rounds, shape, length, d_merges_errors);
    limits::observables.check(cut.tables.num_observables, "a window, with its artificial defects,");
    const prepared decoder =
        prepare(d_choice, model_data::handle_for(std::move(cut.tables)), *d_request.device);
    if (!d_device_arena)
        d_device_arena.emplace(*decoder.device);
    const auto view_in = [&](gpu::arena& memory) {
        return window_view{memory.upload(cut.sources),
                           memory.upload(cut.artificial_defects),
                           static_cast<uint32_t>(cut.sources.size()),
                           d_rounds.num_observables,
                           static_cast<uint32_t>(cut.artificial_defects.size()),
                           std::ranges::any_of(cut.sources, [](const round_bit& source) {
                               return source.bit >= syndrome_map::inverted;
                           })};
    };
    d_kinds.push_back({d_kinds.size(), decoder, view_in(d_host_arena), view_in(*d_device_arena)});
    if (d_request.is_for_latency)
        d_kinds.back().detector_of_bit =
            detectors_by_bit(cut.sources, shape.end - shape.first, d_rounds.row_bytes);
    return *(d_kind_by_contents[contents] = &d_kinds.back());
}

/// Returns the kind of the leading window with that index.
size_t window_plan::fold_into_period(uint64_t index) const {
    const size_t first_periodic = d_leading.size() - d_rounds.period.size();
    return index < d_leading.size()
               ? index
               : first_periodic + (index - first_periodic) % d_rounds.period.size();
}

/// Returns the kind of the last window of a shot with `length` rounds.
const window_kind& window_plan::last(uint64_t length) {
    const bool is_typical = d_rounds.num_rounds != endless_rounds ||
                            (d_layout->masks_last() && d_layout->num_leading(length) > 0);
    return is_typical ? *d_typical_last : kind_of(d_layout->last(length), length);
}

/// Describes the layout and the decoder's method, for people to read.
std::string window_plan::method() const {
    const bool has_own_gap = d_layout->is_parallel() && d_layout->gap() != d_layout->step();
    return fmt::format("{} windows with a step of {}{} and a buffer of {} rounds; {}",
                       d_layout->is_parallel() ? "parallel" : "sliding", d_layout->step(),
                       has_own_gap ? fmt::format(", a gap of {}", d_layout->gap()) : "",
                       d_layout->buffer(), first_decoder().plan->method);
}

} // namespace gr::qec::decode::windows
