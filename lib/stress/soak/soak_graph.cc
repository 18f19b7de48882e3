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

/// Holds many times what the longest random path holds back, so a join cannot starve.
constexpr size_t short_ring_bytes = 64 << 10;
constexpr std::chrono::microseconds long_pause = 3ms;

formula delayed(const formula& terms, int items) {
    formula later;
    for (const auto& [delay, factor] : terms)
        later[delay + items] = factor;
    return later;
}

formula plus(formula sum, const formula& terms, uint32_t gain = 1) {
    for (const auto& [delay, factor] : terms)
        sum[delay] += factor * gain;
    return sum;
}

size_t granule_of(const std::string& placement) {
    size_t granule = 0;
    for (const gpu::device* member : gpu::open_members(placement))
        granule = std::max(granule, member->properties().granule);
    return granule;
}

/// Builds a graph step by step, and keeps the formula of each stream.
class builder {
public:
    struct wire {
        block_sptr block;
        int port;
        formula holds;
    };

    builder(std::string name, const stream_options& stream, uint64_t seed, size_t item_words)
        : d_stream(stream), d_seed(seed), d_words(item_words),
          d_random(seed), d_graph{std::move(name), make_top_block("soak")} {
        d_graph.lap_items = std::max(stream.ring_bytes, granule_of(stream.device)) / bytes();
    }

    int draw(int least, int most) { return std::uniform_int_distribution(least, most)(d_random); }

    /// For the blocks that follow.
    void set_pause(std::chrono::microseconds longest) { d_pause = longest; }
    void set_device(const std::string& device) { d_stream.device = device; }

    wire source() { return {make_source({d_words, d_seed}), 0, {{0, 1}}}; }

    /// By an odd factor, which loses no bit.
    wire multiply(const wire& from) {
        const auto gain = static_cast<uint32_t>(d_random() | 1);
        return through(multiply_const::make(number_type::int32, gain, {d_words, next_place()}),
                       {from}, plus({}, from.holds, gain));
    }

    wire sum(const std::vector<wire>& terms) {
        formula total;
        for (const wire& term : terms)
            total = plus(total, term.holds);
        return through(add::make(number_type::int32, {d_words, next_place()}), terms, total);
    }

    wire taps(const wire& from, int span = 0, int multiple = 1, size_t num_queues = 1) {
        return through(make_taps(stage(), span, multiple, num_queues), {from},
                       plus(delayed(from.holds, span), from.holds, 2));
    }

    std::pair<wire, wire> split(const wire& from) {
        const wire first = pass(make_splitter(stage()), from);
        return {first, {first.block, 1, first.holds}};
    }

    wire stutter(const wire& from) {
        return pass(make_stutter(stage(), true), pass(make_stutter(stage(), false), from));
    }

    wire outsider(const wire& from) { return pass(make_outsider(stage()), from); }

    wire any_step(const wire& from) {
        const size_t count = draw(2, 5);
        switch (draw(0, 9)) {
        case 0:
            return multiply(from);
        case 1:
            return taps(from, from.holds.size() < 4 ? draw(0, 40) : 0, draw(1, 7), draw(1, 6));
        case 2:
            return stutter(from);
        case 3:
            return outsider(from);
        case 4:
            return pass(make_cpu_copy(stage()), from);
        case 5: {
            const int items = draw(0, 40);
            return through(delay::make(bytes(), items, next_place()), {from},
                           delayed(from.holds, items));
        }
        case 6:
            return pass(vector_to_stream::make(bytes(), count, next_place()),
                        pass(stream_to_vector::make(bytes(), count, next_place()), from));
        case 7:
            return deal_and_gather(from, count);
        case 8: {
            const auto [left, right] = split(from);
            return through(bitwise_xor::make(bytes(), next_place()), {left, from, right},
                           from.holds);
        }
        default:
            return pass(copy::make(bytes(), next_place()), from);
        }
    }

    /// A checker that pauses is back-pressure.
    void check(const wire& from, std::chrono::microseconds pause = {}) {
        const auto sink =
            gnuradio::make_block_sptr<checker>(stage_options{d_words, d_seed, pause}, from.holds);
        d_graph.flowgraph->connect(from.block, from.port, d_graph.checkers.emplace_back(sink), 0);
    }

    soak_graph done() { return std::move(d_graph); }

private:
    size_t bytes() const { return d_words * sizeof(uint32_t); }
    /// A mesh's members take turns.
    stream_options next_place() {
        const std::vector<gpu::device*> members = gpu::open_members(d_stream.device);
        return {members[d_num_placed++ % members.size()]->name(), d_stream.ring_bytes};
    }
    stage_options stage() { return {d_words, d_random(), d_pause, next_place()}; }

    wire through(const block_sptr& block, const std::vector<wire>& inputs, formula holds) {
        for (int port = 0; port < std::ssize(inputs); ++port)
            d_graph.flowgraph->connect(inputs[port].block, inputs[port].port, block, port);
        return {block, 0, std::move(holds)};
    }

    wire pass(const block_sptr& block, const wire& from) {
        return through(block, {from}, from.holds);
    }

    wire deal_and_gather(const wire& from, size_t num_streams) {
        const interleave_options options{static_cast<size_t>(draw(1, 3)), next_place()};
        std::vector<wire> dealt(num_streams,
                                pass(deinterleave::make(bytes(), num_streams, options), from));
        for (int port = 0; port < std::ssize(dealt); ++port)
            dealt[port].port = port;
        dealt.back() = outsider(dealt.back());
        return through(interleave::make(bytes(), num_streams, options), dealt, from.holds);
    }

    stream_options d_stream;
    size_t d_num_placed = 0;
    const uint64_t d_seed;
    const size_t d_words;
    std::chrono::microseconds d_pause{};
    std::mt19937_64 d_random;
    soak_graph d_graph;
};

using wire = builder::wire;

struct shape {
    const char* name;
    void (*build)(builder&);
};

constexpr shape aimed_shapes[] = {
    {"a slow kernel between CPU blocks",
     [](builder& make) { make.check(make.taps(make.source())); }},
    {"a slow kernel between fast ones",
     [](builder& make) { make.check(make.multiply(make.taps(make.multiply(make.source())))); }},
    {"a slow reader that laps its input",
     [](builder& make) {
         const auto [left, right] = make.split(make.source());
         make.check(make.sum({left, make.multiply(make.sum({left, right}))}));
     }},
    {"variable rates",
     [](builder& make) { make.check(make.stutter(make.multiply(make.source()))); }},
    {"mixed readers under back-pressure",
     [](builder& make) {
         const wire source = make.source();
         const wire hub = make.multiply(source);
         for (const wire& writer : {source, hub}) {
             make.check(writer);
             make.check(make.outsider(writer));
             make.check(make.taps(writer, 7, 3, 4), long_pause);
         }
     }},
};

void build_at_random(builder& make, const std::string& device) {
    std::vector<wire> wires{make.source()};
    std::vector<bool> is_read{false};
    const auto pick = [&] {
        // Mostly a recent one, for depth.
        const int last = static_cast<int>(wires.size()) - 1;
        const int index = make.draw(make.draw(0, 2) == 0 ? 0 : std::max(0, last - 1), last);
        is_read[index] = true;
        return wires[index];
    };
    for (int step = make.draw(3, 12); step > 0; --step) {
        make.set_pause(make.draw(0, 2) == 0 ? 0us : 1us * make.draw(20, 600));
        make.set_device(make.draw(0, 11) == 0 ? "host" : device);
        const wire from = pick();
        const bool joins = make.draw(0, 3) == 0;
        wires.push_back(joins ? make.sum({from, make.multiply(pick()), pick()})
                              : make.any_step(from));
        is_read.push_back(false);
    }
    for (size_t index = 0; index < wires.size(); ++index)
        if (!is_read[index] || make.draw(0, 4) == 0)
            make.check(wires[index], make.draw(0, 5) == 0 ? 500us : 0us);
}

} // namespace

soak_graph long_graph(const stream_options& stream, uint64_t seed, size_t chain, size_t branches) {
    builder make(fmt::format("the long graph ({} x {})", branches, chain), stream, seed, 1);
    const wire source = make.source();
    make.check(source);
    std::vector<wire> ends(branches, source);
    for (wire& end : ends) {
        for (size_t link = 0; link < chain; ++link) {
            end = make.multiply(end);
            if (&end == &ends.front() && link == chain / 2)
                make.check(end);
        }
    }
    make.check(make.sum(ends));
    return make.done();
}

soak_graph short_graph(const std::string& device, uint64_t seed, uint64_t number) {
    constexpr size_t item_words[] = {1, 3, 4, 5};
    constexpr uint64_t period = 25;
    const util::random_pair random = util::random_bits(seed, number, 0, 0);
    const shape* aimed =
        number % period < std::size(aimed_shapes) ? &aimed_shapes[number % period] : nullptr;
    // A ring is at least a granule, and calls must be a good part of it for a race to show.
    const size_t ring_bytes = std::max(short_ring_bytes, granule_of(device));
    builder make(fmt::format("short graph {} ({})", number, aimed ? aimed->name : "random"),
                 {device, ring_bytes}, random.first,
                 item_words[random.second % std::size(item_words)]);
    make.set_pause(long_pause);
    if (aimed != nullptr)
        aimed->build(make);
    else
        build_at_random(make, device);
    return make.done();
}

} // namespace gr::qec::stress
