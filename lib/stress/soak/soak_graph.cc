// This file builds the stream soak's flowgraphs. Every step in them is linear, so each stream is a
// sum of delayed and scaled copies of the source's stream. The builder tracks that impulse
// response, from which a checker computes what every item must be.

#include "stress/soak/soak_graph.h"

#include "gpu/device.h"
#include "gpu/placement.h"
#include "util/random.h"

#include <gnuradio/qec/blocks/add.h>
#include <gnuradio/qec/blocks/bitwise_xor.h>
#include <gnuradio/qec/blocks/copy.h>
#include <gnuradio/qec/blocks/deinterleave.h>
#include <gnuradio/qec/blocks/delay.h>
#include <gnuradio/qec/blocks/interleave.h>
#include <gnuradio/qec/blocks/multiply_const.h>
#include <gnuradio/qec/blocks/stream_to_vector.h>
#include <gnuradio/qec/blocks/vector_to_stream.h>

#include <fmt/format.h>

#include <random>

namespace gr::qec::stress {
namespace {

using namespace std::chrono_literals;

/// The ring buffer size of a short flowgraph. It is many times what the longest random path holds
/// back, so a block that joins two paths cannot starve.
constexpr size_t short_ring_bytes = 64 << 10;
constexpr std::chrono::microseconds long_pause = 3ms;

/// Returns the response of a stream after a delay of that many items.
impulse_response delayed(const impulse_response& terms, int items) {
    impulse_response later;
    for (const auto& [delay, factor] : terms)
        later[delay + items] = factor;
    return later;
}

/// Returns `sum` plus `gain` times `terms`.
impulse_response plus(impulse_response sum, const impulse_response& terms, uint32_t gain = 1) {
    for (const auto& [delay, factor] : terms)
        sum[delay] += factor * gain;
    return sum;
}

/// Returns the largest allocation granule among the devices. No ring buffer is smaller than its
/// granule.
size_t granule_of(const std::string& placement) {
    size_t granule = 0;
    for (const gpu::device* member : gpu::open_members(placement))
        granule = std::max(granule, member->properties().granule);
    return granule;
}

/// Builds a flowgraph step by step. Each step adds blocks after the given wires, and returns the
/// new output.
class builder {
public:
    /// An output port, and the impulse response of the stream that it carries.
    struct wire {
        block_sptr block;
        int port;
        impulse_response response;
    };

    builder(std::string name, const stream_options& stream, uint64_t seed, size_t item_words)
        : d_stream(stream), d_seed(seed), d_words(item_words),
          d_random(seed), d_graph{std::move(name), make_top_block("soak")} {
        d_graph.lap_items = std::max(stream.ring_bytes, granule_of(stream.device)) / bytes();
    }

    /// Returns a random number from `min` to `max`, inclusive.
    int draw(int min, int max) { return std::uniform_int_distribution(min, max)(d_random); }

    /// These two apply to the blocks that are added afterwards.
    void set_pause(std::chrono::microseconds max_pause) { d_pause = max_pause; }
    void set_device(const std::string& device) { d_stream.device = device; }

    wire source() { return {make_source({d_words, d_seed}), 0, {{0, 1}}}; }

    /// Multiplies by a random odd factor, which loses no bit.
    wire multiply(const wire& from) {
        const auto gain = static_cast<uint32_t>(d_random() | 1);
        return through(
            multiply_const::make(number_type::int32, gain, {d_words, next_stream_options()}),
            {from}, plus({}, from.response, gain));
    }

    wire sum(const std::vector<wire>& terms) {
        impulse_response total;
        for (const wire& term : terms)
            total = plus(total, term.response);
        return through(add::make(number_type::int32, {d_words, next_stream_options()}), terms,
                       total);
    }

    wire two_tap_filter(const wire& from, int span = 0, int multiple = 1, size_t num_queues = 1) {
        return through(make_two_tap_filter(stage(), span, multiple, num_queues), {from},
                       plus(delayed(from.response, span), from.response, 2));
    }

    std::pair<wire, wire> split(const wire& from) {
        const wire first = pass(make_splitter(stage()), from);
        return {first, {first.block, 1, first.response}};
    }

    /// Repeats items and then undoes that, which leaves the stream as it was.
    wire rate_jitter(const wire& from) {
        return pass(make_rate_jitter(stage(), true), pass(make_rate_jitter(stage(), false), from));
    }

    wire ports_copy(const wire& from) { return pass(make_ports_copy(stage()), from); }

    /// Adds a randomly chosen block, or a group of blocks, with one input and one output.
    wire random_step(const wire& from) {
        const size_t count = draw(2, 5);
        switch (draw(0, 9)) {
        case 0:
            return multiply(from);
        case 1:
            return two_tap_filter(from, from.response.size() < 4 ? draw(0, 40) : 0, draw(1, 7),
                                  draw(1, 6));
        case 2:
            return rate_jitter(from);
        case 3:
            return ports_copy(from);
        case 4:
            return pass(make_cpu_copy(stage()), from);
        case 5: {
            const int items = draw(0, 40);
            return through(delay::make(bytes(), items, next_stream_options()), {from},
                           delayed(from.response, items));
        }
        case 6:
            return pass(vector_to_stream::make(bytes(), count, next_stream_options()),
                        pass(stream_to_vector::make(bytes(), count, next_stream_options()), from));
        case 7:
            return deinterleave_and_interleave(from, count);
        case 8: {
            const auto [left, right] = split(from);
            return through(bitwise_xor::make(bytes(), next_stream_options()), {left, from, right},
                           from.response);
        }
        default:
            return pass(copy::make(bytes(), next_stream_options()), from);
        }
    }

    /// Adds a checker. One that pauses in each call puts back-pressure on the flowgraph.
    void check(const wire& from, std::chrono::microseconds pause = {}) {
        const auto sink = gnuradio::make_block_sptr<checker>(stage_options{d_words, d_seed, pause},
                                                             from.response);
        d_graph.flowgraph->connect(from.block, from.port, d_graph.checkers.emplace_back(sink), 0);
    }

    soak_graph done() { return std::move(d_graph); }

private:
    size_t bytes() const { return d_words * sizeof(uint32_t); }
    /// Returns the stream options for the next block. The members of a mesh get blocks in turn.
    stream_options next_stream_options() {
        const std::vector<gpu::device*> members = gpu::open_members(d_stream.device);
        return {members[d_num_assigned++ % members.size()]->name(), d_stream.ring_bytes};
    }
    stage_options stage() { return {d_words, d_random(), d_pause, next_stream_options()}; }

    /// Connects `inputs` to `block`, and returns its first output, which has the given response.
    wire through(const block_sptr& block, const std::vector<wire>& inputs,
                 impulse_response response) {
        for (int port = 0; port < std::ssize(inputs); ++port)
            d_graph.flowgraph->connect(inputs[port].block, inputs[port].port, block, port);
        return {block, 0, std::move(response)};
    }

    /// Connects a block that leaves the response unchanged.
    wire pass(const block_sptr& block, const wire& from) {
        return through(block, {from}, from.response);
    }

    /// Splits a stream into several and merges them again. One of them takes a longer path.
    wire deinterleave_and_interleave(const wire& from, size_t num_streams) {
        const interleave_options options{static_cast<size_t>(draw(1, 3)), next_stream_options()};
        std::vector<wire> streams(num_streams,
                                  pass(deinterleave::make(bytes(), num_streams, options), from));
        for (int port = 0; port < std::ssize(streams); ++port)
            streams[port].port = port;
        streams.back() = ports_copy(streams.back());
        return through(interleave::make(bytes(), num_streams, options), streams, from.response);
    }

    stream_options d_stream;
    size_t d_num_assigned = 0;
    const uint64_t d_seed;
    const size_t d_words;
    std::chrono::microseconds d_pause{};
    std::mt19937_64 d_random;
    soak_graph d_graph;
};

using wire = builder::wire;

/// A flowgraph of a fixed shape, which provokes one kind of race.
struct shape {
    const char* name;
    void (*build)(builder&);
};

constexpr shape targeted_shapes[] = {
    {"a slow kernel between CPU blocks",
     [](builder& graph) { graph.check(graph.two_tap_filter(graph.source())); }},
    {"a slow kernel between fast ones",
     [](builder& graph) {
         graph.check(graph.multiply(graph.two_tap_filter(graph.multiply(graph.source()))));
     }},
    {"a slow reader that laps its input",
     [](builder& graph) {
         const auto [left, right] = graph.split(graph.source());
         graph.check(graph.sum({left, graph.multiply(graph.sum({left, right}))}));
     }},
    {"variable rates",
     [](builder& graph) { graph.check(graph.rate_jitter(graph.multiply(graph.source()))); }},
    {"mixed readers under back-pressure",
     [](builder& graph) {
         const wire source = graph.source();
         const wire hub = graph.multiply(source);
         for (const wire& writer : {source, hub}) {
             graph.check(writer);
             graph.check(graph.ports_copy(writer));
             graph.check(graph.two_tap_filter(writer, 7, 3, 4), long_pause);
         }
     }},
};

/// Adds 3 to 12 random steps, some of them on the host back end. It puts a checker on every stream
/// that nothing else reads, and on some others.
void build_at_random(builder& graph, const std::string& device) {
    std::vector<wire> wires{graph.source()};
    std::vector<bool> is_read{false};
    const auto pick = [&] {
        // It usually picks one of the two newest streams, which makes the flowgraph deep.
        const int last = static_cast<int>(wires.size()) - 1;
        const int index = graph.draw(graph.draw(0, 2) == 0 ? 0 : std::max(0, last - 1), last);
        is_read[index] = true;
        return wires[index];
    };
    for (int step = graph.draw(3, 12); step > 0; --step) {
        graph.set_pause(graph.draw(0, 2) == 0 ? 0us : 1us * graph.draw(20, 600));
        graph.set_device(graph.draw(0, 11) == 0 ? "host" : device);
        const wire from = pick();
        const bool joins = graph.draw(0, 3) == 0;
        wires.push_back(joins ? graph.sum({from, graph.multiply(pick()), pick()})
                              : graph.random_step(from));
        is_read.push_back(false);
    }
    for (size_t index = 0; index < wires.size(); ++index)
        if (!is_read[index] || graph.draw(0, 4) == 0)
            graph.check(wires[index], graph.draw(0, 5) == 0 ? 500us : 0us);
}

} // namespace

/// Builds `branches` chains of `chain` multipliers each, from one source into one adder.
soak_graph long_graph(const stream_options& stream, uint64_t seed, size_t chain, size_t branches) {
    builder graph(fmt::format("the long graph ({} x {})", branches, chain), stream, seed, 1);
    const wire source = graph.source();
    graph.check(source);
    std::vector<wire> ends(branches, source);
    for (wire& end : ends) {
        for (size_t link = 0; link < chain; ++link) {
            end = graph.multiply(end);
            if (&end == &ends.front() && link == chain / 2)
                graph.check(end);
        }
    }
    graph.check(graph.sum(ends));
    return graph.done();
}

/// Builds a flowgraph of a few slow blocks with the smallest ring buffers.
soak_graph short_graph(const std::string& device, uint64_t seed, uint64_t number) {
    constexpr size_t item_words[] = {1, 3, 4, 5};
    constexpr uint64_t period = 25;
    const util::random_pair random = util::random_bits(seed, number, 0, 0);
    const shape* targeted =
        number % period < std::size(targeted_shapes) ? &targeted_shapes[number % period] : nullptr;
    // A ring buffer is at least one granule, and calls must fill a good fraction of it for a race
    // to show.
    const size_t ring_bytes = std::max(short_ring_bytes, granule_of(device));
    builder graph(fmt::format("short graph {} ({})", number, targeted ? targeted->name : "random"),
                  {device, ring_bytes}, random.first,
                  item_words[random.second % std::size(item_words)]);
    graph.set_pause(long_pause);
    if (targeted != nullptr)
        targeted->build(graph);
    else
        build_at_random(graph, device);
    return graph.done();
}

} // namespace gr::qec::stress
