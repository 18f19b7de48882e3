// This file reads and checks the keys that configure a served decoder's windows: ours under
// `windows`, and those of CUDA-Q's decoder type sliding_window. docs/windows.md describes both
// sets.

#include "service/window_keys.h"

#include "decode/api/model_parameters.h"
#include "util/cpu_cores.h"

#include <fmt/format.h>

#include <cmath>

namespace gr::qec::service {
namespace {

using enum decode::parameter_type;

/// Declares the keys under `windows`.
std::vector<decode::parameter_spec> window_specs() {
    return {{"endless", flag, false},
            {"partial_corrections", flag, false},
            {"step", integer, int64_t{0}, "", 0, 1e9},
            {"buffer", integer, int64_t{0}, "", 0, 1e9},
            {"round_sizes", reals, std::nullopt, "", 1, 1e9},
            {"max_backlog", integer, int64_t{10'000}, "", 1, 1e9},
            {"threads", integer, int64_t{0}, "", 0, 1024}};
}

/// Declares the keys of sliding_window, apart from the name and the parameters of its inner
/// decoder.
std::vector<decode::parameter_spec> sliding_specs() {
    return {decode::error_rates_parameter(),
            {"num_syndromes_per_round", integer, std::nullopt, "", 1, 1e9},
            {"num_boundary_syndromes", integer, int64_t{0}, "", 0, 1e9},
            {"window_size", integer, int64_t{1}, "", 1, 1e9},
            {"step_size", integer, int64_t{1}, "", 1, 1e9},
            {"straddle_start_round", flag, false},
            {"straddle_end_round", flag, true}};
}

/// Returns the number of detectors in each round, which is B, S, ..., S, B, where B is
/// num_boundary_syndromes and S is num_syndromes_per_round. It is empty if the model's own rounds
/// are to be used.
std::vector<size_t> sliding_round_sizes(const model& model, const decode::parameter_set& keys) {
    const std::optional<int64_t> supplied = keys.find<int64_t>("num_syndromes_per_round");
    const int64_t requested_boundary = keys.get<int64_t>("num_boundary_syndromes");
    if (!supplied && (requested_boundary != 0 || model.round_sizes().empty()))
        keys.refuse("num_syndromes_per_round", "is needed");
    if (!supplied)
        return {};
    const int64_t boundary = requested_boundary != 0 ? requested_boundary : *supplied;
    if (boundary > *supplied)
        keys.refuse("num_boundary_syndromes", "must be at most num_syndromes_per_round");
    const auto total = static_cast<int64_t>(model.num_detectors());
    if (total == boundary)
        return {model.num_detectors()};
    if (total < 2 * boundary || (total - 2 * boundary) % *supplied != 0)
        keys.refuse("num_syndromes_per_round",
                    fmt::format("of {}, between two rounds of {}, does not make the {} detectors",
                                *supplied, boundary, total));
    std::vector<size_t> sizes(2 + (total - 2 * boundary) / *supplied, *supplied);
    sizes.front() = sizes.back() = boundary;
    return sizes;
}

/// Sets a request's inner decoder, rounds and sliding layout from the parameters of sliding_window.
/// Throws bad_parameter unless the last window ends exactly at the last round.
void read_sliding(const model& model, const parameter_map& supplied,
                  decode::windows::request& result) {
    parameter_map sliding_keys;
    result.name.clear();
    result.parameters.clear();
    for (const auto& [name, value] : supplied) {
        if (name == "inner_decoder_name")
            result.name = decode::to_text(value);
        else if (name.starts_with(inner_decoder_prefix))
            result.parameters[name.substr(inner_decoder_prefix.size())] = value;
        else if (name != "inner_decoder_params" || !decode::to_text(value).empty())
            sliding_keys[name] = value;
    }
    const decode::parameter_set keys(sliding_window_name, sliding_specs(), sliding_keys);
    if (result.name.empty() || result.name == sliding_window_name)
        keys.refuse("inner_decoder_name", "must name another decoder");
    result.error_rates = keys.find<std::vector<double>>(decode::error_rates_key);
    result.rounds.round_sizes = sliding_round_sizes(model, keys);
    result.step = keys.get<int64_t>("step_size");
    const uint64_t size = keys.get<int64_t>("window_size");
    const uint64_t length = result.rounds.round_sizes.empty() ? model.round_sizes().size()
                                                              : result.rounds.round_sizes.size();
    if (size > length)
        keys.refuse("window_size", fmt::format("is {}, but there are {} rounds", size, length));
    if (result.step > size || (length - size) % result.step != 0)
        keys.refuse(
            "step_size",
            fmt::format("must be at most window_size, and divide the {} rounds that are left "
                        "after the first window",
                        length - size));
    result.sliding = {size, keys.get<bool>("straddle_start_round"),
                      keys.get<bool>("straddle_end_round")};
}

/// Returns the checked keys under `windows`, with their defaults. The bad_parameter that it may
/// throw has "windows." before the key's name.
decode::parameter_set window_keys_of(const decoder_setup& setup) {
    try {
        parameter_map supplied = setup.windows.value_or(parameter_map());
        if (const auto sizes = supplied.find("round_sizes"); sizes != supplied.end())
            sizes->second = decode::to_text(sizes->second); // One number then parses as a list.
        decode::parameter_set keys("windows", window_specs(), supplied);
        for (const auto& [name, value] : supplied)
            if (setup.name == sliding_window_name && name != "max_backlog")
                keys.refuse(name, "does not go with sliding_window, which has keys of its own");
        for (const double size :
             keys.find<std::vector<double>>("round_sizes").value_or(std::vector{1.0}))
            if (size != std::floor(size))
                keys.refuse("round_sizes", "must be whole numbers");
        return keys;
    } catch (const decode::bad_parameter& error) {
        throw decode::bad_parameter("windows." + error.name, error.what());
    }
}

} // namespace

served_windows windows_of(const model& model, const decoder_setup& setup) {
    const decode::parameter_set keys = window_keys_of(setup);
    decode::windows::request result{.name = setup.name,
                                    .parameters = setup.parameters,
                                    .rounds = {.endless = keys.get<bool>("endless")},
                                    .step = static_cast<uint64_t>(keys.get<int64_t>("step")),
                                    .buffer = static_cast<uint64_t>(keys.get<int64_t>("buffer")),
                                    .device = setup.device,
                                    .is_for_latency = true,
                                    .commits_early = keys.get<bool>("partial_corrections")};
    if (const auto sizes = keys.find<std::vector<double>>("round_sizes"))
        result.rounds.round_sizes.assign(sizes->begin(), sizes->end());
    if (setup.name == sliding_window_name)
        read_sliding(model, setup.parameters, result);

    if (setup.measurements)
        result.caller_why_not_periodic = "a detector matrix is given";
    // The enqueued bits follow the given matrix, or else the circuit, or else are the detectors.
    result.measurements_of = [supplied = setup.measurements,
                              of_circuit = setup.takes_circuit](const qec::model& sample) {
        if (supplied || of_circuit)
            return supplied ? *supplied : detector_matrix_of(*sample.circuit());
        std::vector<std::vector<uint32_t>> identity;
        for (uint32_t detector = 0; detector < sample.num_detectors(); ++detector)
            identity.push_back({detector});
        return detector_matrix_from_rows(identity);
    };
    // By default, two CPU cores are left for the dispatcher and a client on this host, which both
    // spin.
    const size_t spare_cores = std::max<size_t>(util::num_cores(), 3) - 2;
    const size_t threads = keys.get<int64_t>("threads");
    return {std::move(result),
            {threads != 0 ? threads : spare_cores,
             static_cast<uint64_t>(keys.get<int64_t>("max_backlog"))}};
}

} // namespace gr::qec::service
