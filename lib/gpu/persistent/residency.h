#pragma once

#include "gpu/persistent/kernel_group.h"

#include <list>

namespace gr::qec::gpu {

/// The hardware queues that the stream pool leaves.
inline constexpr size_t resident_streams = 8;
inline constexpr size_t max_helper_streams = 2;
/// For all helpers together, on a GPU that has at least eight times as many.
inline constexpr size_t helper_processors = 16;

size_t most_resident_kernels(const device& on);
/// Those that resident kernels never take.
int num_other_processors(const device& on);

/// The resident kernels of a device and its partitions, and the memory whose release waits for
/// them. Freeing or unpinning would stall the caller until their shifts end.
class residency {
public:
    static residency& of(device& owner);

    size_t num_spare_helper_processors(device& on);

    /// Finds one more kernel a crew. Throws std::invalid_argument if there is no room.
    kernel_group& reserve(device& on, const detail::resident_code& code, bool fires_graphs,
                          size_t num_helper_processors);
    void unreserve(const kernel_group& group);

    /// What `take` returns, but released only when no kernel is resident or much has piled up. If
    /// `take` throws, it is tried again after releasing the pile.
    memory allocate(size_t bytes, const std::function<memory()>& allocator);

private:
    struct reservation {
        device* on;
        std::unique_ptr<kernel_group> group;
        size_t num_helper_processors = 0;
        size_t num_kernels = 0;

        bool counts_against(device& target) const {
            return on == &target || &on->whole() == &target;
        }
    };

    kernel_group& add_group(device& on, const detail::resident_code& code, bool fires_graphs,
                            size_t num_helper_processors);
    void free_or_defer(memory& region, size_t bytes);
    void flush_deferred_frees();

    std::recursive_mutex d_mutex;
    std::list<reservation> d_reservations;
    std::vector<memory> d_deferred_frees;
    size_t d_deferred_bytes = 0;
};

} // namespace gr::qec::gpu
