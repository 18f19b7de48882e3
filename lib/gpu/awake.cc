#include "gpu/awake.h"

#include "gpu/parallel.h"

#include <atomic>
#include <memory>
#include <thread>

namespace gr::qec::gpu {

bool stay_awake(std::chrono::steady_clock::time_point deadline,
                const std::function<bool()>& is_over) {
    static std::atomic<int> free_cores(static_cast<int>(num_cores() / 2));
    const std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> give_back(
        &free_cores, [](auto* count) { ++*count; });
    if (free_cores-- <= 0)
        return false;
    while (!is_over()) {
        if (std::chrono::steady_clock::now() >= deadline)
            return false;
        std::this_thread::yield();
    }
    return true;
}

} // namespace gr::qec::gpu
