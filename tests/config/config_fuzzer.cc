// This is a libFuzzer target for the parser of the server's YAML. Any text must either be refused
// with a line number, or give matrices whose sizes fit one another.

#include "config/server_config.h"

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace {

/// Prints at exit how many inputs were accepted, which shows whether the fuzzer got past the
/// refusals.
struct acceptance_counter {
    size_t accepted = 0;
    ~acceptance_counter() { std::fprintf(stderr, "%zu were accepted\n", accepted); }
} counter;

/// Aborts unless the condition holds, so that libFuzzer reports the input.
void require(bool condition) {
    if (!condition)
        std::abort();
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace gr::qec::config;
    try {
        const server_config config = parse_config({data, data + size}, "f", {4, 10'000});
        for (const decoder_config& decoder : config.decoders) {
            require(decoder.flat || decoder.dem || decoder.circuit || decoder.dem_text ||
                    decoder.task_graph);
            if (!decoder.flat)
                continue;
            const flat_matrices& flat = *decoder.flat;
            require(flat.checks.size() == decoder.measurements->size());
            require(flat.priors.empty() || flat.priors.size() == flat.num_errors);
            for (const index_rows* rows : {&flat.checks, &flat.observables})
                for (const std::vector<uint32_t>& row : *rows)
                    for (const uint32_t error : row)
                        require(error < flat.num_errors);
        }
        ++counter.accepted;
    } catch (const std::invalid_argument& error) {
        const std::string_view message = error.what();
        require(message.starts_with("f:") && message[2] >= '1' && message[2] <= '9');
    }
    return 0;
}
