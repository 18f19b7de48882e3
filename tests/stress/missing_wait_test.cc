// These tests show that the stream soak can detect a race. They run it over a copy of
// lib/stream/edge.cc in which any one wait can be left out, and expect a wrong item each time.

#include "on_each_device.h"
#include "stress/soak/soak.h"
#include "stress/wait_switch.h"

#include <atomic>

namespace gr::qec::test {
namespace {

QEC_ON_EACH_DEVICE(missing_wait);

/// The number of the wait that edge.cc skips, or -1 for none.
std::atomic<int> omitted_wait{-1};

/// Runs the soak for at most that many short graphs, and returns its error message or "nothing was
/// wrong".
std::string verdict(const std::string& device, uint64_t num_short_graphs) {
    try {
        stress::soak({.seconds = 3600,
                      .chain = 1,
                      .branches = 1,
                      .seed = 7,
                      .stall_seconds = 60,
                      .stream = {device, 2 << 20}},
                     [&](const stress::soak_report& so_far) {
                         if (so_far.short_graphs >= num_short_graphs)
                             throw std::runtime_error("nothing was wrong");
                     });
    } catch (const std::runtime_error& error) {
        return error.what();
    }
    return "it ended";
}

TEST_P(missing_wait, is_needed_for_the_soak_to_fail) {
    omitted_wait = -1;
    EXPECT_EQ(verdict(GetParam(), 5), "nothing was wrong");
}

TEST_P(missing_wait, gives_a_wrong_item_whichever_it_is) {
    ASSERT_EQ(num_waits, 6);
    for (int number = 0; number < num_waits; ++number) {
        omitted_wait = number;
        const std::string message = verdict(GetParam(), 60);
        std::printf("without wait %d: %s\n", number, message.c_str());
        for (const char* phrase : {"seed 7", " of item ", ", not 0x"})
            EXPECT_NE(message.find(phrase), std::string::npos) << number;
    }
}

} // namespace

bool keeps_wait(int number) { return number != omitted_wait; }

} // namespace gr::qec::test
