// A libFuzzer target that sends arbitrary bytes as frames to a dispatcher's loop, through channels
// and through slots. Each frame must get the outcome that the manual gives it, and leave the loop
// able to serve the next.

#include "ring/dispatch/table_layout.h"

#include <gnuradio/qec/ring/detail/loop.h>

#include <cstdio>
#include <span>

namespace gr::qec::ring::detail::fuzzing {

constexpr geometry shape{2, 200, 0};
/// The function "any" serves every key, and "keyed" serves only key 0. Both echo their arguments.
constexpr uint32_t any_id = function_id("any");
constexpr uint32_t keyed_id = function_id("keyed");
using bytes = std::vector<uint8_t>;

/// Prints at exit how many calls ran, by which the test sees that valid frames were generated.
struct call_count {
    uint64_t value = 0;
    ~call_count() { std::fprintf(stderr, "%lu calls ran\n", value); }
} num_run;

void require(bool holds) {
    if (!holds)
        std::abort();
}

/// Reads the value at a byte offset, or returns 0 if the frame is too short for it.
template <class T>
T field(const bytes& frame, size_t at) {
    T value = 0;
    if (frame.size() >= at + sizeof(T))
        std::memcpy(&value, frame.data() + at, sizeof(T));
    return value;
}

/// Returns the status that a frame should get, or -1 for no reply. It shares no code with the
/// parser that it checks.
int32_t expected_status(const bytes& frame) {
    if (frame.size() < 16 || field<uint32_t>(frame, 0) != 0x43555152)
        return -1;
    const uint64_t end = 24 + uint64_t{field<uint32_t>(frame, 8)};
    if (end > frame.size() || frame.size() > shape.slot_bytes)
        return 2;
    const auto id = field<uint32_t>(frame, 4);
    if (id == keyed_id && end >= 32)
        return field<uint64_t>(frame, 24) == 0 ? 0 : 1;
    return id == any_id ? 0 : 2;
}

/// Aborts unless `reply` is what the echo should answer to `frame`.
void check_reply(const bytes& frame, const bytes& reply) {
    const int32_t status = expected_status(frame);
    if (status < 0)
        return require(field<uint32_t>(reply, 0) == 0);
    const uint32_t num_bytes = status == 0 ? field<uint32_t>(frame, 8) : 0;
    require(reply.size() >= 24 + num_bytes && field<uint32_t>(reply, 0) == 0x43555153 &&
            field<int32_t>(reply, 4) == status && field<uint32_t>(reply, 8) == num_bytes &&
            field<uint32_t>(reply, 12) == field<uint32_t>(frame, 12) &&
            field<uint64_t>(reply, 16) == field<uint64_t>(frame, 16));
    for (uint32_t at = 24; at < 24 + num_bytes; ++at)
        require(reply[at] == frame[at]);
}

/// A dispatcher loop that is stepped by hand. Each of its buffers is an allocation of the exact
/// size, so that the address sanitizer sees any overrun.
template <class Port>
struct test_loop {
    std::vector<bucket> buckets = build_buckets({{"any", {}, {}}, {"keyed", 0, {}}}, {});
    bytes scratch = bytes(scratch_bytes(shape));
    dispatcher_counters published_counters{};
    loop_view view{.shape = shape,
                   .peers = {0, 1},
                   .table = {buckets.data(), static_cast<uint32_t>(buckets.size() - 1)},
                   .published_counters = &published_counters};
    loop<Port> ring{view, scratch.data()};
    position at = shape.first();

    /// Serves one frame, and checks that the loop is idle afterwards.
    void serve() {
        if (ring.advance(true) == step::run) {
            call& request = ring.state().request;
            std::memcpy(request.result, request.args, request.num_arg_bytes);
            request.num_result_bytes = request.num_arg_bytes;
            ring.answer();
            ++num_run.value;
        }
        require(ring.advance(true) == step::idle);
    }
};

bytes padded(bytes frame) {
    frame.resize(shape.slot_bytes);
    return frame;
}

/// Sends the frames over one channel, and checks each reply.
void through_channel(const std::vector<bytes>& frames) {
    test_loop<channel_port> fixture;
    std::vector<uint64_t> words(size_t{2} * shape.num_slots *
                                stamped::words_per_slot(shape.slot_bytes));
    const uint32_t num_used = 1;
    fixture.view.channels = {shape, words.data(), &num_used};
    for (const bytes& frame : frames) {
        stamped::write(fixture.view.channels.request(0, fixture.at.slot), fixture.at.lap,
                       shape.slot_bytes, padded(frame).data(), frame.size());
        fixture.serve();
        const uint64_t* slot = fixture.view.channels.reply(0, fixture.at.slot);
        require(stamped::is_of_lap(*slot, fixture.at.lap));
        bytes reply(shape.slot_bytes);
        reply.resize(stamped::read(slot, *slot, shape.slot_bytes, reply.data()));
        check_reply(frame, reply);
        fixture.at.advance(shape.num_slots);
    }
}

/// Sends the frames over a ring in CUDA-Q's layout, and checks each reply.
void through_slots(const std::vector<bytes>& frames) {
    test_loop<slot_port> fixture;
    uint64_t rx_flags[shape.num_slots] = {};
    uint64_t tx_flags[shape.num_slots] = {};
    uint32_t lengths[shape.num_slots] = {};
    bytes rx(size_t{shape.num_slots} * shape.slot_bytes);
    bytes tx = rx;
    fixture.view.slots = {shape,     rx_flags,         tx_flags,         rx.data(),
                          tx.data(), shape.slot_bytes, shape.slot_bytes, lengths};
    for (const bytes& frame : frames) {
        const ptrdiff_t offset = ptrdiff_t{fixture.at.slot} * shape.slot_bytes;
        std::copy_n(frame.begin(), min_of<size_t>(frame.size(), shape.slot_bytes),
                    rx.begin() + offset);
        lengths[fixture.at.slot] = frame.size();
        rx_flags[fixture.at.slot] = 1;
        fixture.serve();
        require(rx_flags[fixture.at.slot] == 0 && tx_flags[fixture.at.slot] != 0);
        tx_flags[fixture.at.slot] = 0;
        check_reply(frame, {tx.begin() + offset, tx.begin() + offset + shape.slot_bytes});
        fixture.at.advance(shape.num_slots);
    }
}

/// Splits the fuzzer's input into frames. Each is preceded by a byte of length, and by a byte that
/// says which of its fields to overwrite with plausible values.
std::vector<bytes> frames_of(std::span<const uint8_t> input) {
    std::vector<bytes> frames;
    while (input.size() >= 2) {
        const auto length = min_of<size_t>(input[0], input.size() - 2);
        bytes& frame =
            frames.emplace_back(input.begin() + 2, input.begin() + 2 + std::ptrdiff_t(length));
        const auto overwrite = [&](int bit, size_t at, auto value) {
            if ((input[1] >> bit & 1) != 0 && length >= at + sizeof(value))
                std::memcpy(frame.data() + at, &value, sizeof(value));
        };
        overwrite(0, 0, request_magic);
        overwrite(1, 4, any_id);
        overwrite(2, 4, keyed_id);
        overwrite(3, 8, static_cast<uint32_t>(length - header_bytes + 2 - (input[1] >> 5)));
        overwrite(4, 24, uint64_t{0});
        input = input.subspan(2 + length);
    }
    return frames;
}

} // namespace gr::qec::ring::detail::fuzzing

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    namespace fuzzing = gr::qec::ring::detail::fuzzing;
    const auto frames = fuzzing::frames_of({data, size});
    fuzzing::through_channel(frames);
    fuzzing::through_slots(frames);
    return 0;
}
