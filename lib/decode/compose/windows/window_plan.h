// Window decoding handles a long or endless shot a few rounds at a time, with any decoder. A
// leading window is any window but the last one and those that fill the gaps between parallel
// windows. A kind of window is a set of windows that have the same contents, and so share a plan.
//
// The default method is parallel window decoding: Skoric et al., "Parallel window decoding enables
// scalable fault tolerant quantum computation", arXiv:2209.08552, and Tan et al., "Scalable surface
// code decoders with parallelization in time", arXiv:2209.09219. CUDA-Q's sliding windows are the
// other method. A window sees a range of rounds, and keeps only the errors that it chose in its
// commit region. Those may flip detectors outside that region. Such flips are artificial defects,
// and are added to the syndromes of the windows that depend on this one.
//
// These invariants hold:
//
// - The commit regions partition the shot's rounds, and the shot's prediction is the XOR of the
//   observables that the windows commit.
// - A window is decoded only after all those whose artificial defects it takes.
// - Each window is an ordinary model with an extra observable for each artificial defect that it
//   can make, so its decoder need not output errors.
// - The prediction depends on the model, the request and the shot's rounds, and never on batching,
//   threads or the way in which the rounds arrive.
// - Windows with the same contents are of one kind and share a decoder's plan, so the memory that a
//   periodic model needs does not grow with the length of its shots.
//
// This file plans the windows. layout.h says where they lie and window_model.h builds their models.
// batch_worker.h runs them in batches on a device, and live_windows.h runs them one at a time.

#pragma once

#include "decode/compose/windows/layout.h"
#include "decode/compose/windows/window_view.h"
#include "decode/registry.h"

#include <deque>
#include <map>

namespace gr::qec::decode::windows {

/// Everything but the model that a window_plan is made from.
struct request {
    /// The name and the parameters of the decoder that decodes each window.
    std::string name = "auto";
    parameter_map parameters;
    /// How the model is cut into rounds.
    round_options rounds;
    /// The lengths in rounds of a commit region and of a buffer region. With 0, a parallel layout
    /// chooses a length that suits the model. A sliding layout needs a step, and ignores `buffer`.
    uint64_t step = 0;
    uint64_t buffer = 0;
    /// The length in rounds of a gap, or 0 for that of a commit region. It needs `commits_early`.
    uint64_t gap = 0;
    /// The shape of CUDA-Q's sliding windows. Without it, the windows are parallel.
    std::optional<sliding_shape> sliding;
    /// Probabilities that replace the model's, whether or not the decoder has such a parameter.
    std::optional<std::vector<double>> error_rates;

    /// The device on which to plan the decoder. It must be set.
    gpu::device* device = nullptr;
    /// Whether windows will be decoded one at a time. A decoder that does that sooner on the host
    /// is then planned there, whatever `device` says.
    bool is_for_latency = false;
    /// If set, this returns a model's map from measurements to detectors, from which the rounds get
    /// their `inputs`. It may be asked about a version of the model that has fewer rounds.
    std::function<detector_matrix(const model&)> measurements_of;
    /// The caller's reason why the model's rounds cannot be treated as periodic, if it has one.
    std::string caller_why_not_periodic;
    /// Whether the windows must suit a caller that reads their results in mid-shot. A plan for
    /// latency also sets this if an observable's readout and errors end before the shot does.
    bool commits_early = false;
    /// Rounds that the caller has made itself. The model is then only a short sample of them, for
    /// which the decoder is chosen.
    std::optional<round_model> given_rounds;
    /// The likely length of an endless shot, whose last window is planned in advance, or 0.
    uint64_t likely_length = 0;

    /// Returns why the model's rounds cannot be treated as periodic, or an empty string if the
    /// request allows that.
    std::string why_not_periodic() const;
};

/// Throws bad_parameter for a parameter that only makes sense for a whole shot's model.
void check_window_parameters(const decoder_type& kind, const parameter_set& parameters);

/// What all windows with the same contents share. They have the same model, and so one decoder.
struct window_kind {
    /// The kind's position in window_plan::kinds().
    size_t index;
    /// The decoder that is planned for this kind's model.
    prepared decoder;
    /// The kind's tables in host memory, and the same in the memory of the decoder's device.
    window_view on_host;
    window_view on_device;
    /// In a plan for latency, this has the window's detector for each bit of its packed rounds, or
    /// `no_detector`.
    std::vector<uint32_t> detector_of_bit;
    static constexpr uint32_t no_detector = UINT32_MAX;
};

/// Holds a model's rounds, the layout of its windows, and a decoder for each kind of window. Both
/// the window_decoder block and the server's windows are built on it. Only one thread may use it at
/// a time, but a window_kind never changes or moves, so other threads may hold references to one.
class window_plan {
public:
    /// Cuts the model into rounds and plans its windows. Throws bad_parameter if one parameter is
    /// at fault, and otherwise std::invalid_argument for a model or a request that does not work.
    window_plan(const model& model, request options);

    const round_model& rounds() const { return d_rounds; }
    const windows::layout& layout() const { return *d_layout; }
    const std::deque<window_kind>& kinds() const { return d_kinds; }
    /// Returns the first kind's decoder. All kinds have the same type of decoder on the same
    /// device.
    const prepared& first_decoder() const { return d_kinds.front().decoder; }
    /// Describes the layout and the decoder's method, for people to read.
    std::string method() const;

    /// Returns the kind of the leading window with that index.
    const window_kind& leading(uint64_t index) const { return *d_leading[fold_into_period(index)]; }
    /// Returns the kind of the gap before that leading window, which the layout must have.
    const window_kind& gap_before(uint64_t index) const { return *d_gaps[fold_into_period(index)]; }
    /// Returns the kind of the last window of a shot with `length` rounds. An endless plan may
    /// have a kind for that length alone, or for lengths a stride apart, which the first call
    /// builds.
    const window_kind& last(uint64_t length);

private:
    /// Chooses the decoder, and returns the model's errors in the form that it needs. It also sets
    /// the fields that depend on that choice.
    round_source source_of(const model& model);
    /// Returns whether some observable's readout and errors end well before the shot does.
    bool has_early_observable() const;
    /// Plans the last window, or for an endless shot a typical one.
    void plan_last_window();
    /// Checks the requested step and buffer, and fills in their defaults.
    windows::layout choose_layout() const;
    /// Returns the kind of a window in a shot of `length` rounds, and plans it if it is new.
    const window_kind& kind_of(const window& shape, uint64_t length);
    /// Maps a leading window's index to that of an identical window in `d_leading`.
    size_t fold_into_period(uint64_t index) const;

    request d_request;
    /// The decoder of every window, which is chosen for the whole model.
    decoder_choice d_choice{};
    /// The fewest errors that flip an observable and no detector. It is 0 if that is unknown, or is
    /// not needed for the default buffer.
    size_t d_distance = 0;
    /// Whether the decoder uses the correlations between an error's components.
    bool d_is_correlated = false;
    /// Whether a window's errors that have the same effect are merged into one.
    bool d_merges_errors = true;
    round_model d_rounds;
    std::optional<windows::layout> d_layout;

    /// These own the tables that the kinds' views point to.
    gpu::arena d_host_arena{gpu::host_device()};
    std::optional<gpu::arena> d_device_arena;
    std::deque<window_kind> d_kinds;
    /// The key is a window's shape, followed by the kinds of the rounds that its model depends on.
    std::map<std::vector<uint64_t>, const window_kind*> d_kind_by_contents;
    /// The kinds of the first leading windows, and of the gap before each (or null). In a periodic
    /// model, the last few entries, one for each round of the period, repeat for all later windows.
    std::vector<const window_kind*> d_leading;
    std::vector<const window_kind*> d_gaps;
    /// The kind of the last window, except in those shots of an endless plan that have their own.
    const window_kind* d_typical_last = nullptr;
};

} // namespace gr::qec::decode::windows
