// Implements setup_scope, which pauses the threads that launch kernels while another allocates,
// pins or frees memory. It is a count and a time, which the waiting threads poll.

#include "gpu/setup_scope.h"

#include "util/per_process.h"

#include <atomic>
#include <chrono>
#include <thread>

namespace gr::qec::gpu {
namespace {

/// A set-up counts as going on for this long after a step. It is also the time between polls.
constexpr std::chrono::milliseconds setup_gap(20);
constexpr int max_setup_polls = 12;

/// The set-ups of this process.
struct setup_state {
    std::atomic<int> num_scopes{0};
    std::atomic<std::chrono::steady_clock::time_point> last_end;

    bool is_going_on() const {
        return num_scopes > 0 || std::chrono::steady_clock::now() < last_end.load() + setup_gap;
    }
};

} // namespace

setup_scope::setup_scope() { ++util::per_process<setup_state>().num_scopes; }

setup_scope::~setup_scope() {
    auto& state = util::per_process<setup_state>();
    state.last_end = std::chrono::steady_clock::now();
    --state.num_scopes;
}

void wait_for_setups() {
    const auto& state = util::per_process<setup_state>();
    for (int num_polls = 0; num_polls < max_setup_polls && state.is_going_on(); ++num_polls)
        std::this_thread::sleep_for(setup_gap);
}

} // namespace gr::qec::gpu
