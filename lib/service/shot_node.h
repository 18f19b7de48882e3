// A node turns a shot's measurements, as they arrive, into one bit for each observable: either a
// decoder's corrections, or the raw readouts. A served decoder that answers in mid-shot XORs and
// concatenates the values of a few nodes. This file declares the three kinds of node. An
// observable's raw readout is the parity of its measurements, before any correction.

#pragma once

#include "service/window_keys.h"

namespace gr::qec::service {

/// The base class of the nodes. An `outcome` is a status byte and then a packed value.
class shot_node {
public:
    /// Is told the backlog in rounds whenever a window is queued, and the limit on it.
    using backlog_observer = std::function<void(uint64_t backlog, uint64_t max_backlog)>;

    virtual ~shot_node() = default;

    /// Makes the node ready for measurements. It must be called once, before any of the functions
    /// below. Raising `stop` ends a decode that is under way.
    virtual void start(gpu::stop_view /*stop*/, const backlog_observer& /*on_backlog*/) {}
    /// Appends `count` packed measurements to the shot.
    virtual void add(const uint8_t* bits, size_t count) = 0;
    /// Discards the shot.
    virtual void restart() = 0;

    /// Returns the number of rounds that read_committed() covers.
    virtual uint64_t num_committed() const = 0;
    /// Returns whether read_committed() gives that observable the value that finish() will.
    virtual bool is_settled(size_t observable) const = 0;
    /// Writes the value of the committed rounds, for whose decoding it may wait.
    virtual void read_committed(uint8_t* outcome) = 0;

    /// Returns whether the measurements so far make a whole shot.
    virtual bool is_at_an_end() const = 0;
    /// Writes the value of that shot. The shot is unchanged, so an endless one may go on instead.
    virtual void finish(uint8_t* outcome) = 0;

    /// Returns the rounds that wait to be decoded. Any thread may call it.
    virtual uint64_t backlog() { return 0; }
    /// Prepares to decode as `other` does, which is a node of the same class that has not been
    /// started, while another thread goes on using this one. Returns the step that changes over,
    /// which must run between two calls. Throws std::invalid_argument if the nodes differ in more
    /// than their errors and their decoder.
    virtual std::function<void()> plan_takeover(shot_node& other) = 0;

    /// If set, this is given packed detectors, and their number, as they go to the decoder.
    std::function<void(const uint8_t* bits, size_t count)> on_detectors;
    /// The number of bits in the node's value.
    size_t num_observables = 0;
    /// The number of measurements in a shot, unless shots are endless.
    std::optional<uint64_t> num_measurements;
    /// Whether an endless shot can end where a round of a longer shot ends too.
    bool has_ambiguous_ends = false;
    /// The node's decoder, or that of its first window. It is null for a readout.
    const decode::prepared* decoder = nullptr;
    /// These describe the decoder's method, and the valid lengths of an endless shot, for the log.
    std::string method;
    std::string lengths;
};

/// Returns a node that decodes in the plan's windows.
std::unique_ptr<shot_node> make_window_node(std::unique_ptr<decode::windows::window_plan> plan,
                                            const decode::windows::live_windows::limits& limits);
/// Returns a node that decodes whole shots, as the setup says. That must have `measurements`. The
/// node ignores any that come after its own.
std::unique_ptr<shot_node> make_whole_shot_node(const model& model, const decoder_setup& setup);
/// Returns a node whose value is the raw readout that the rounds give.
std::unique_ptr<shot_node> make_readout_node(const round_model& rounds);

/// Some nodes, which all get the same measurements, and the way in which they are served.
struct node_graph {
    /// Says when a get in mid-shot returns the committed corrections: never, if the last enqueue
    /// committed some rounds, or if any enqueue since the last get did.
    enum class partial_gets { never, after_commit, once_per_commit };

    std::vector<std::unique_ptr<shot_node>> nodes;
    /// The corrections are these parts, end to end. Each is the XOR of the nodes that it lists,
    /// which must have equally many observables.
    std::vector<std::vector<size_t>> corrections;
    /// The nodes whose XOR is the logical measurements. It is empty if there are none.
    std::vector<size_t> logical;
    partial_gets partial = partial_gets::never;
    /// Whether an enqueue with a final mapping ends a shot, and whether a get can end an endless
    /// one.
    bool ends_by_mapping = false;
    bool ends_by_get = false;
};

/// Returns a served decoder that answers from the graph, which must have a node with a decoder.
std::shared_ptr<served_decoder> serve_graph(decoder_setup setup, node_graph graph);

} // namespace gr::qec::service
