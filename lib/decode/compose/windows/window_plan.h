#pragma once

#include "decode/api/decoder.h"
#include "decode/compose/windows/layout.h"
#include "decode/compose/windows/window_view.h"

#include <deque>
#include <map>

namespace gr::qec::decode::windows {

struct request {
    /// Of the decoder for each window.
    std::string name = "auto";
    parameter_map parameters;
    round_options rounds;
    /// In rounds. 0 leaves either to the model.
    uint64_t step = 0;
    uint64_t buffer = 0;
    /// Otherwise the layout is parallel.
    std::optional<sliding_shape> sliding;
    /// In place of the model's, whether or not the decoder has such a parameter.
    std::optional<std::vector<double>> error_rates;

    gpu::device* device = nullptr;
    /// For one window at a time, which some decoders finish sooner on the host.
    bool is_for_latency = false;
    /// Gives the rounds their `inputs`. It may be asked about a model with fewer rounds.
    std::function<detector_matrix(const model&)> measurements_of;
    /// The caller's reason why the model cannot be treated as rounds that repeat, if it has one.
    std::string caller_why_not_periodic;

    /// Why the model cannot be treated as rounds that repeat. It is empty if the request allows
    /// that.
    std::string why_not_periodic() const;
};

/// Throws bad_parameter for a parameter that only makes sense for a whole shot's model.
void check_window_parameters(const decoder_type& kind, const parameter_set& parameters);

/// All windows of one kind have the same model, and so one plan.
struct window_kind {
    size_t index;
    prepared decoder;
    window_view on_host;
    window_view on_device;
};

/// The one mechanism behind the window block and the server's windows. It is for one thread at a
/// time, but its kinds never change or move.
class window_plan {
public:
    /// Throws std::invalid_argument, or bad_parameter.
    window_plan(const model& model, request options);

    const round_model& rounds() const { return d_rounds; }
    const windows::layout& layout() const { return *d_layout; }
    const std::deque<window_kind>& kinds() const { return d_kinds; }
    const prepared& first_decoder() const { return d_kinds.front().decoder; }
    /// For people.
    std::string method() const;

    const window_kind& leading(uint64_t index) const { return *d_leading[fold_into_period(index)]; }
    const window_kind& gap_before(uint64_t index) const { return *d_gaps[fold_into_period(index)]; }
    /// An endless plan makes one here for each length that has no leading window.
    const window_kind& last(uint64_t length);

private:
    round_source source_of(const model& model);
    windows::layout choose_layout() const;
    const window_kind& kind_of(const window& shape, uint64_t length);
    size_t fold_into_period(uint64_t index) const;

    request d_request;
    const decoder_type* d_decoder = nullptr;
    /// The fewest errors that flip an observable unseen, if that is needed and known.
    size_t d_distance = 0;
    bool d_is_correlated = false;
    /// As in window_model.
    bool d_merges_errors = true;
    round_model d_rounds;
    std::optional<windows::layout> d_layout;

    gpu::arena d_host_arena{gpu::host_device()};
    std::optional<gpu::arena> d_device_arena;
    std::deque<window_kind> d_kinds;
    std::map<std::vector<uint64_t>, const window_kind*> d_kind_by_contents;
    /// For the first leading windows. The last few, one for each round of the period, repeat.
    std::vector<const window_kind*> d_leading;
    std::vector<const window_kind*> d_gaps;
    const window_kind* d_typical_last = nullptr;
};

} // namespace gr::qec::decode::windows
