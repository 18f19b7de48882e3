// Keeps account of the streams and multiprocessors that persistent kernels take on a device, and
// defers freeing memory while they run.
//
// A helper is a persistent kernel that only speeds up others, such as a cluster that decodes shots
// for a dispatcher. Helpers have limits of their own.

#pragma once

#include "gpu/persistent/kernel_group.h"

#include <list>
#include <optional>

namespace gr::qec::gpu {

/// The most streams that a GPU's persistent kernels take, and the most that its helpers take. The
/// pool of ordinary streams leaves a hardware queue free for each.
inline constexpr size_t max_persistent_streams = 8;
inline constexpr size_t max_helper_streams = 2;
/// The most multiprocessors that all helpers together take. A device with fewer than eight times as
/// many gives them an eighth of its own.
inline constexpr size_t max_helper_processors = 16;

/// Returns how many persistent kernels the device can run at once, not counting helpers.
size_t max_persistent_kernels(const device& on);
/// Returns how many of the device's multiprocessors are never taken by persistent kernels or
/// helpers.
int num_unreserved_processors(const device& on);

/// The registry of the persistent kernels on a device and its partitions. It also holds memory that
/// has been released while they run, because freeing or unpinning it would stall the caller until
/// their time slices end. Any thread may use it.
class kernel_registry {
public:
    /// Returns the device's registry, which a GPU shares with all its partitions.
    static kernel_registry& of(device& owner);

    /// Returns how many multiprocessors a new helper could take. It is 0 if no stream is left for
    /// one.
    size_t num_spare_helper_processors(device& on);

    /// Reserves capacity for one more kernel, and returns the group that will launch it. The kernel
    /// is a helper if `num_helper_processors` is not 0. Throws std::invalid_argument if it does not
    /// fit.
    kernel_group& reserve(device& on, const detail::persistent_code& code, bool launches_graphs,
                          size_t num_helper_processors);
    /// Undoes one reserve(), after the kernel has stopped. A group is destroyed with its last
    /// reservation, and the deferred frees are carried out with the last group.
    void unreserve(const kernel_group& group);

    /// Returns the memory that `allocator` returns, but defers freeing it until no kernel is
    /// registered or much is waiting to be freed. If `allocator` throws std::runtime_error while
    /// frees are deferred, they are carried out and it is tried once more.
    /// With `is_plain`, the memory is ordinary device memory, which any such allocation could use.
    memory allocate(size_t bytes, const std::function<memory()>& allocator, bool is_plain = false);

    /// From now on, plain allocations take over deferred frees of about their size, with whatever
    /// those hold. A process that rebuilds the same things again and again then seldom has to pause
    /// its kernels. It must never release memory that queued work still uses.
    void reuse_deferred_frees();

private:
    /// An allocation that allocate() has made.
    struct allocation {
        memory region;
        size_t bytes;
        bool is_plain;
    };

    /// A kernel group, and the capacity that it takes.
    struct reservation {
        /// The GPU, partition or host on which the group runs.
        device* on;
        std::unique_ptr<kernel_group> group;
        /// The multiprocessors that the group takes if it is a helper, and otherwise 0.
        size_t num_helper_processors = 0;
        size_t num_kernels = 0;

        /// Returns whether the group uses the target's capacity. A group on a partition also uses
        /// that of the whole GPU.
        bool counts_against(device& target) const {
            return on == &target || &on->whole() == &target;
        }
    };

    /// Creates a group, with a reservation for one kernel.
    kernel_group& add_group(device& on, const detail::persistent_code& code, bool launches_graphs,
                            size_t num_helper_processors);
    /// Frees the region now if no kernel is registered, and otherwise adds it to the deferred
    /// frees.
    void free_or_defer(allocation released);
    /// Removes and returns a deferred free that a plain allocation of that size may use, if any.
    std::optional<allocation> take_deferred(size_t bytes);
    /// Pauses all groups, frees the deferred memory, and resumes them. The caller holds the mutex.
    void flush_deferred_frees();

    std::recursive_mutex d_mutex;
    std::list<reservation> d_reservations;
    std::vector<allocation> d_deferred_frees;
    bool d_reuses_frees = false;
    size_t d_deferred_bytes = 0;
};

} // namespace gr::qec::gpu
