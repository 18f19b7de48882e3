// The routing table as a dispatcher or a persistent kernel reads it. It is one hash table, which
// maps a function's id and a routing key to a route, and a kernel's name to its index.

#pragma once

#include <gnuradio/qec/gpu/detail/time_slice.h>
#include <gnuradio/qec/ring/detail/position.h>

namespace gr::qec::ring::detail {

/// What runs a call: the dispatcher itself (`function`), a CUDA graph, another persistent kernel,
/// or a device dispatcher's host thread.
enum class executor : uint8_t { function, graph, kernel, host };

/// Says who serves a call. For the routes of its peers, a dispatcher uses only `owner`.
struct route {
    /// For a device function, its function object in device memory.
    void* object;
    /// The index of the function, or for `executor::kernel` the index of the kernel in the table.
    uint32_t target;
    /// The index of the dispatcher that serves the call.
    uint8_t owner;
    executor kind;
    /// The range of the dispatcher's in-flight slots that these calls may use. It is empty if they
    /// always run inline.
    uint8_t first_inflight;
    uint8_t num_inflight;
};

/// What a bucket holds. A function has one bucket of its own, and one more for each key that has a
/// separate route.
enum class bucket_use : uint8_t { empty, kernel, function, key };

/// One entry of the hash table.
struct alignas(32) bucket {
    /// The routing key in a `key` bucket, and otherwise 0.
    uint64_t key;
    /// A function's id, or the same hash of a kernel's name.
    uint32_t id;
    bucket_use use;
    /// In a `function` bucket, whether `to` is a route for the keys that have none of their own.
    bool serves_any_key;
    /// In a `function` bucket, whether the function also has `key` buckets.
    bool has_keys;
    /// In a `function` bucket, whether oversize and truncated frames reach the function too.
    bool accepts_truncated_frames;
    route to;
};

/// Describes a named persistent kernel and its message queue. All pointers are device addresses.
struct kernel_entry {
    const char* name;
    control_block* control;
    uint8_t* queue;
    /// The base-2 logarithm of the number of messages that the queue holds.
    uint32_t capacity_bits;
    /// The size of the longest message that the queue takes.
    uint32_t message_bytes;
};

/// The index that stands for no kernel: an unknown name, or the dispatcher as a sender.
constexpr uint32_t no_kernel = ~0U;

/// Points to a hash table with linear probing. The table is at most half full, so every probe ends.
struct table_view {
    const bucket* buckets;
    /// One less than the number of buckets, which is a power of two.
    uint32_t mask;
    const kernel_entry* kernels;
    uint32_t num_kernels;

    /// Returns the index of the bucket at which the probe for this id and key starts.
    QEC_HOST_DEVICE uint32_t home_bucket(uint32_t id, uint64_t key) const {
        return static_cast<uint32_t>(((key * 0xD6E8FEB86659FD93) ^ id) * 0x9E3779B97F4A7C15 >> 32) &
               mask;
    }

    /// Returns the first bucket with this use, id and key for which `accepts` returns true, or an
    /// empty bucket if there is none.
    template <class Accepts>
    QEC_HOST_DEVICE bucket probe(bucket_use use, uint32_t id, uint64_t key, Accepts accepts) const {
        for (uint32_t at = home_bucket(id, key);; at = (at + 1) & mask) {
            const bucket seen = buckets[at];
            if (seen.use == bucket_use::empty ||
                (seen.use == use && seen.id == id && seen.key == key && accepts(seen)))
                return seen;
        }
    }

    /// Sets `found` to a call's route and returns `ok`, or returns the status with which to reject
    /// the call. A route for the call's own key wins over one for any key.
    QEC_HOST_DEVICE int32_t find_route(const call& request, route& found) const {
        const auto any = [](const bucket&) { return true; };
        const bucket function = probe(bucket_use::function, request.function_id, 0, any);
        found = function.to;
        if (!function.has_keys || request.num_arg_bytes < sizeof(uint64_t))
            return function.serves_any_key ? status::ok : status::bad_request;
        const bucket keyed = probe(bucket_use::key, request.function_id, request.key(), any);
        if (keyed.use == bucket_use::empty)
            return function.serves_any_key ? status::ok : status::unknown_key;
        found = keyed.to;
        return status::ok;
    }

    /// Returns whether the function with this id also takes oversize and truncated frames.
    QEC_HOST_DEVICE bool accepts_truncated_frames(uint32_t id) const {
        return probe(bucket_use::function, id, 0, [](const bucket&) { return true; })
            .accepts_truncated_frames;
    }

    /// Returns the index of the kernel with this name, or `no_kernel`. Names are compared in full,
    /// since two may have the same hash.
    QEC_HOST_DEVICE uint32_t find_kernel(const char* name) const {
        const bucket found =
            probe(bucket_use::kernel, function_id(name), 0, [&](const bucket& candidate) {
                const char* known = kernels[candidate.to.target].name;
                size_t at = 0;
                while (known[at] != 0 && known[at] == name[at])
                    ++at;
                return known[at] == name[at];
            });
        return found.use == bucket_use::empty ? no_kernel : found.to.target;
    }
};

} // namespace gr::qec::ring::detail
