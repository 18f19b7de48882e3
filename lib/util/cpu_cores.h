#pragma once

#include <gnuradio/qec/api.h>

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <optional>
#include <vector>

namespace gr::qec::util {

/// Those that this process may run on.
QEC_API std::vector<unsigned> allowed_cores();
QEC_API size_t num_cores();

/// Returns its argument. Throws std::invalid_argument for a core that is not allowed.
std::optional<unsigned> checked_core(std::optional<unsigned> core);

/// Keeps a thread on that core, if there is one.
QEC_API void move_to(std::optional<unsigned> core, pthread_t thread = pthread_self());

/// Counts the threads that spin on a core, so that they can take turns if there are several.
class core_claim {
public:
    explicit core_claim(std::optional<unsigned> core);
    core_claim(const core_claim&) = delete;
    core_claim& operator=(const core_claim&) = delete;
    ~core_claim() { --d_count; }

    bool is_shared() const { return d_count.load(std::memory_order_relaxed) > 1; }

private:
    std::atomic<unsigned> d_alone{0};
    std::atomic<unsigned>& d_count;
};

} // namespace gr::qec::util
