// This file serves a decoder that works on a shot while its measurements arrive, on host threads.
// That is a decoder with windows, or one of CUDA-Q's task graphs. Either is a few nodes, which
// shot_node.h describes. Their values give the corrections and the logical measurements, both in
// mid-shot and at the shot's end. docs/feed-forward.md has the status of each call.

#include "decode/api/model_parameters.h"
#include "service/shot_node.h"
#include "util/background.h"

#include <fmt/format.h>

namespace gr::qec::service {
namespace {

using decode::windows::window_plan;

/// Returns the number of bits in the graph's corrections.
size_t num_corrections(const node_graph& graph) {
    size_t count = 0;
    for (const std::vector<size_t>& part : graph.corrections)
        count += graph.nodes[part.front()]->num_observables;
    return count;
}

/// Returns the node whose decoder stands for the graph. That is the first one on a GPU, since the
/// stop flag is made for its device, and otherwise the first that has a decoder.
const shot_node& main_node(const node_graph& graph) {
    return **std::ranges::max_element(graph.nodes, {}, [](const std::unique_ptr<shot_node>& node) {
        return node->decoder == nullptr ? 0 : node->decoder->device->is_cuda() ? 2 : 1;
    });
}

/// Returns the nodes of a decoder with windows.
node_graph windows_graph_of(const model& model, const decoder_setup& setup) {
    served_windows windows = windows_of(model, setup);
    // So far, only the key partial_corrections can have asked for early commits.
    node_graph graph{.corrections = {{0}},
                     .partial = windows.request.commits_early
                                    ? node_graph::partial_gets::once_per_commit
                                    : node_graph::partial_gets::never,
                     .ends_by_mapping = windows.request.rounds.endless,
                     .ends_by_get = windows.request.rounds.endless};
    std::unique_ptr<window_plan> plan;
    try {
        plan = std::make_unique<window_plan>(model, std::move(windows.request));
    } catch (const decode::bad_parameter& error) {
        // Give the parameter its full name in the configuration, so that the error can cite its
        // line.
        const bool is_inner_parameter =
            setup.name == sliding_window_name && error.name != decode::error_rates_key;
        const bool is_shape = error.name == "step" || error.name == "buffer";
        const std::string prefix(is_inner_parameter ? inner_decoder_prefix
                                 : is_shape         ? "windows."
                                                    : "");
        throw decode::bad_parameter(prefix + error.name, error.what());
    }
    const round_model& rounds = plan->rounds();
    graph.nodes.push_back(make_window_node(std::move(plan), windows.limits));
    if (setup.takes_circuit) {
        graph.nodes.push_back(make_readout_node(rounds));
        graph.logical = {0, 1};
    }
    return graph;
}

/// Returns whether two graphs have the same kinds of node, and are served in the same way.
bool have_same_form(const node_graph& one, const node_graph& other) {
    const auto is_alike = [](const std::unique_ptr<shot_node>& first,
                             const std::unique_ptr<shot_node>& second) {
        const shot_node& old_node = *first;
        const shot_node& new_node = *second;
        return typeid(old_node) == typeid(new_node) &&
               old_node.num_observables == new_node.num_observables &&
               old_node.num_measurements == new_node.num_measurements;
    };
    return std::ranges::equal(one.nodes, other.nodes, is_alike) &&
           one.corrections == other.corrections && one.logical == other.logical &&
           one.partial == other.partial;
}

/// A served decoder that shares the usual states and resets, but has its own enqueue and gets. A
/// shot of fixed length ends with its last measurement. An endless one is ended by an enqueue with
/// a final mapping, or by a get.
class windowed_served final : public served_decoder {
public:
    /// The base class takes only the number of observables from the model.
    windowed_served(const model& model, decoder_setup setup, node_graph graph)
        : served_decoder(model, std::move(setup), *main_node(graph).decoder, gpu::host_device()),
          d_graph(std::move(graph)),
          d_num_logical(
              d_graph.logical.empty() ? 0 : d_graph.nodes[d_graph.logical[0]]->num_observables),
          d_logical(util::item_bytes(d_num_logical)),
          d_consumed(util::item_bytes(d_view.num_observables)) {
        d_view.bits_per_volume = UINT32_MAX;
        d_view.failing_statuses |= unexplained_bit;
        d_method = main_node(d_graph).method;
        d_description_suffix = main_node(d_graph).lengths;
        for (const std::unique_ptr<shot_node>& node : d_graph.nodes) {
            node->start(d_view.stop, std::bind_front(&windowed_served::note_backlog, this));
            if (d_setup.is_monitored)
                node->on_detectors = [this](const uint8_t* bits, size_t count) {
                    d_view.count_detection_events(bits, util::packed_bytes(count), count);
                };
            d_values.emplace_back(1 + util::item_bytes(node->num_observables));
            d_shot_bits = std::max(d_shot_bits, node->num_measurements);
        }
    }

    uint64_t bits_per_volume() const override { return d_shot_bits.value_or(0); }

    size_t max_result_bytes() const override {
        return std::max(d_consumed.size(), d_logical.size());
    }

    uint64_t backlog() override {
        uint64_t longest = 0;
        for (const std::unique_ptr<shot_node>& node : d_graph.nodes)
            longest = std::max(longest, node->backlog());
        return longest;
    }

private:
    using partial_gets = node_graph::partial_gets;
    /// This status always fails, since evaluate() renames it for a node that tolerates it.
    static constexpr uint8_t unexplained_bit = 1U
                                               << static_cast<unsigned>(shot_status::unexplained);

    replacement plan_other(const model& model, const decoder_setup& setup,
                           std::shared_ptr<node_graph> graph) override {
        if (!graph)
            graph = std::make_shared<node_graph>(windows_graph_of(model, setup));
        if (!have_same_form(d_graph, *graph))
            throw std::invalid_argument(
                "the new decoder has other shots, nodes or outputs, which needs a restart");
        util::await_background();
        std::vector<std::function<void()>> steps;
        for (size_t index = 0; index < graph->nodes.size(); ++index) {
            shot_node& node = *d_graph.nodes[index];
            if (node.decoder != nullptr)
                require_same_device(*node.decoder, *graph->nodes[index]->decoder);
            steps.push_back(node.plan_takeover(*graph->nodes[index]));
        }
        return {*main_node(*graph).decoder,
                [this, graph, steps, method = main_node(*graph).method] {
                    for (const std::function<void()>& step : steps)
                        step();
                    d_view.failing_statuses |= unexplained_bit;
                    d_method = method;
                }};
    }

    void drop_shot() override {
        for (const std::unique_ptr<shot_node>& node : d_graph.nodes)
            node->restart();
        std::ranges::fill(d_consumed, 0);
        d_num_bits = 0;
        d_has_new_commit = d_is_closed = false;
    }

    void serve_locked(ring::call& request) override {
        const uint64_t num_decodes = d_view.state->counts.decodes;
        run(request);
        if (d_view.state->counts.decodes != num_decodes)
            request.order |= order_bits::ended_volume;
    }

    /// Serves one call, according to its function.
    void run(ring::call& request) {
        if (request.function_id == enqueue_id)
            return enqueue(request);
        if (request.function_id == get_id)
            return get_corrections(request);
        if (request.function_id == logical_id)
            return get_logical_measurements(request);
        d_view.serve(request, {});
        if (request.status == status::ok)
            drop_shot();
    }

    /// Gives an enqueue's bits to the nodes. If they end the shot, it also makes the result ready.
    void enqueue(ring::call& request) {
        if (!d_view.admit_enqueue(request))
            return;
        // The base class's mutex already serialises calls, and what follows may throw.
        d_view.unlock();
        if (d_is_closed)
            return;
        const auto& header = decoder_view::header_of<enqueue_header>(request);
        d_num_bits += header.num_bits;
        if (d_shot_bits && d_num_bits > d_shot_bits)
            return d_view.fail(phase::failed, &served_counts::failed_overrun);
        // An endless shot goes on after a get, whose result is then out of date.
        if (!d_shot_bits && d_view.state->current_phase == phase::result_ready)
            std::fill_n(d_view.corrections, d_consumed.size(), 0);
        d_view.state->current_phase = phase::collecting;

        d_has_new_commit &= d_graph.partial == partial_gets::once_per_commit;
        for (const std::unique_ptr<shot_node>& node : d_graph.nodes) {
            const uint64_t num_committed = node->num_committed();
            node->add(request.args + sizeof(enqueue_header), header.num_bits);
            d_has_new_commit |= node->decoder != nullptr && node->num_committed() > num_committed;
        }
        const bool is_final =
            d_graph.ends_by_mapping && (d_setup.final_mappings >> header.mapping & 1) != 0;
        if (!is_final && d_num_bits != d_shot_bits)
            return;
        if (!is_at_an_end())
            return d_view.fail(phase::failed, &served_counts::failed_early_end);
        finish_shot();
        drop_shot();
        d_is_closed = is_final;
    }

    /// Serves a get. If the result is not ready, the get may end the shot, or be answered in
    /// mid-shot with the corrections that are committed so far.
    void get_corrections(ring::call& request) {
        const bool is_early = d_view.status_of_get(request) == status::not_ready;
        const auto resets = [&] {
            return decoder_view::header_of<get_header>(request).resets != 0;
        };
        if (is_early && ends_shot(resets() || d_graph.partial == partial_gets::never))
            finish_shot();
        // The logical measurements need all corrections, so those cannot be consumed in mid-shot.
        else if (is_early && d_graph.partial != partial_gets::never && d_has_new_commit &&
                 !(resets() && d_num_logical > 0) && read_committed())
            return reply_with_committed(request, resets());
        d_view.get(request);
        if (request.status == status::ok && resets())
            drop_shot();
    }

    /// Answers a get in mid-shot from what read_committed() has found. If it resets, later gets
    /// leave those corrections out.
    void reply_with_committed(ring::call& request, bool resets) {
        const auto count = decoder_view::header_of<get_header>(request).num_bits;
        if (!conclude_get(request, status::ok, count))
            return;
        uint8_t* const flips = d_view.outcome + 1;
        for (size_t byte = 0; byte < d_consumed.size(); ++byte) {
            const uint8_t of_earlier_shots = d_view.corrections[byte];
            if (resets) {
                d_consumed[byte] ^= flips[byte];
                d_view.corrections[byte] = 0;
            }
            flips[byte] ^= of_earlier_shots;
        }
        d_view.reply_with(flips, request);
        d_has_new_commit = !resets && d_graph.partial == partial_gets::after_commit;
    }

    /// Serves a request for a range of logical measurements. In mid-shot, its status is `not_ready`
    /// unless they can no longer change, or the request ends the shot.
    void get_logical_measurements(ring::call& request) {
        const auto check = [&] {
            return d_view.status_of_logical_get(request, static_cast<int64_t>(d_num_logical));
        };
        if (check() != status::ok) {
            conclude_get(request, check(), 0);
            return;
        }
        const auto& header = decoder_view::header_of<logical_header>(request);
        bool is_released = true;
        if (d_view.state->current_phase == phase::collecting) {
            if (header.resets == 0 && are_settled(header.first, header.num_bits))
                read_committed();
            else if (ends_shot(header.resets != 0))
                finish_shot();
            else
                is_released = false;
        }
        // Decoding may have made the decoder fail.
        if (!conclude_get(request, is_released ? check() : status::not_ready, header.num_bits))
            return;
        request.num_result_bytes = util::packed_bytes(header.num_bits);
        std::fill_n(request.result, request.num_result_bytes, 0);
        for (int64_t bit = 0; bit < header.num_bits; ++bit)
            if (util::get_bit(d_logical.data(), header.first + bit))
                util::flip_bit(request.result, bit);
        if (header.resets != 0) {
            d_view.clear(request);
            drop_shot();
        }
    }

    /// Counts a get and sets its status, which is `verdict` unless a result of `num_bits` does not
    /// fit. Returns whether the result is to be written.
    bool conclude_get(ring::call& request, int32_t verdict, int64_t num_bits) {
        const bool fits = util::packed_bytes(num_bits) <= request.result_capacity;
        request.status = verdict == status::ok && !fits ? status::internal_error : verdict;
        d_view.count_call(request, &decoder_counts::gets);
        if (request.status != status::ok && request.status != status::not_ready)
            d_view.count(&decoder_counts::errors);
        return request.status == status::ok;
    }

    bool is_at_an_end() const {
        return std::ranges::all_of(d_graph.nodes, &shot_node::is_at_an_end);
    }

    /// Returns whether a get treats an endless shot's measurements so far as a whole shot. A get
    /// that may be meant for mid-shot does so only if their number rules that out.
    bool ends_shot(bool is_meant_for_the_end) const {
        return d_graph.ends_by_get && is_at_an_end() &&
               (is_meant_for_the_end || !d_graph.nodes.front()->has_ambiguous_ends);
    }

    /// Returns whether nothing can change that range of logical measurements any more.
    bool are_settled(size_t first, size_t count) const {
        for (const size_t node : d_graph.logical)
            for (size_t observable = first; observable < first + count; ++observable)
                if (!d_graph.nodes[node]->is_settled(observable))
                    return false;
        return true;
    }

    /// Decodes the shot to its end, and makes the result ready unless that fails.
    void finish_shot() {
        evaluate(&shot_node::finish);
        d_view.finish_volume();
    }

    /// Evaluates the committed rounds. If their decoding has failed, so does the decoder, and this
    /// returns false.
    bool read_committed() {
        evaluate(&shot_node::read_committed);
        const uint8_t result = d_view.outcome[0];
        if (result != unfinished && (d_view.failing_statuses >> result & 1) == 0)
            return true;
        return d_view.survives_unsolved(result);
    }

    /// Reads every node's value. It writes the logical measurements to `d_logical`, and the worst
    /// status and the corrections that no get has consumed to the view's outcome.
    void evaluate(void (shot_node::*read)(uint8_t*)) {
        d_view.outcome[0] = static_cast<uint8_t>(shot_status::solved);
        for (size_t index = 0; index < d_graph.nodes.size(); ++index) {
            shot_node& node = *d_graph.nodes[index];
            (node.*read)(d_values[index].data());
            uint8_t result = d_values[index][0];
            if (result == static_cast<uint8_t>(shot_status::unexplained) &&
                node.decoder->kind->tolerates_unexplained)
                result = static_cast<uint8_t>(shot_status::gave_up);
            d_view.outcome[0] = std::max(d_view.outcome[0], result);
        }
        std::ranges::fill(d_logical, 0);
        add_values(d_graph.logical, d_logical.data(), 0);
        std::ranges::copy(d_consumed, d_view.outcome + 1);
        size_t first = 0;
        for (const std::vector<size_t>& part : d_graph.corrections) {
            add_values(part, d_view.outcome + 1, first);
            first += d_graph.nodes[part.front()]->num_observables;
        }
    }

    /// XORs the values of those nodes into a packed row, from bit `first` on.
    void add_values(const std::vector<size_t>& nodes, uint8_t* row, size_t first) const {
        for (const size_t node : nodes)
            for (size_t bit = 0; bit < d_graph.nodes[node]->num_observables; ++bit)
                if (util::get_bit(d_values[node].data() + 1, bit))
                    util::flip_bit(row, first + bit);
    }

    /// Records the peak backlog, in rounds. If the backlog is over its limit, this counts an
    /// overrun, and warns at most every 10 seconds.
    void note_backlog(uint64_t backlog, uint64_t max_backlog) {
        if (uint64_t& peak = d_view.state->counts.most_backlog; backlog > peak)
            gpu::detail::store_relaxed(d_view.published_counts->most_backlog, peak = backlog);
        if (backlog <= max_backlog)
            return;
        d_view.count(&decoder_counts::overruns);
        const auto now = std::chrono::steady_clock::now();
        if (now < d_next_warning)
            return;
        d_next_warning = now + std::chrono::seconds(10);
        d_warn(fmt::format("decoder {} is {} rounds behind, past its max_backlog of {}, so its "
                           "enqueues wait",
                           d_setup.id, backlog, max_backlog));
    }

    const node_graph d_graph;
    const size_t d_num_logical;
    /// The number of measurements in a shot, unless shots are endless.
    std::optional<uint64_t> d_shot_bits;
    /// The latest outcome of each node, and the packed logical measurements that they give.
    std::vector<std::vector<uint8_t>> d_values;
    std::vector<uint8_t> d_logical;

    /// The packed corrections of this shot that resetting gets have consumed in mid-shot.
    std::vector<uint8_t> d_consumed;
    /// The number of this shot's measurements that have arrived.
    uint64_t d_num_bits = 0;
    /// Whether rounds have been committed for which a get in mid-shot is answered.
    bool d_has_new_commit = false;
    /// Whether a final enqueue has ended the shot, so that later ones are dropped.
    bool d_is_closed = false;
    std::chrono::steady_clock::time_point d_next_warning;
};

} // namespace

std::shared_ptr<served_decoder> serve_in_windows(const model& model, decoder_setup setup) {
    node_graph graph = windows_graph_of(model, setup);
    return serve_graph(std::move(setup), std::move(graph));
}

std::shared_ptr<served_decoder> serve_graph(decoder_setup setup, node_graph graph) {
    // Wait for kernels that are still being compiled, since a graph keeps the one that it captured.
    util::await_background();
    // The nodes hold this map, so the base class need not build its own tables from it.
    setup.measurements.reset();
    const std::vector<std::vector<uint32_t>> observables(num_corrections(graph));
    return std::make_shared<windowed_served>(model::from_matrices({}, observables, {}),
                                             std::move(setup), std::move(graph));
}

} // namespace gr::qec::service
