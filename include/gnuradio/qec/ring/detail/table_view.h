#pragma once

#include <gnuradio/qec/gpu/detail/shift.h>
#include <gnuradio/qec/ring/detail/position.h>

namespace gr::qec::ring::detail {

enum class executor : uint8_t { function, graph, kernel, host };

/// Who serves a call. A dispatcher knows only the `owner` of its peers' routes.
struct route {
    /// A device function's object.
    void* object;
    /// Which of the dispatcher's functions, or of the table's kernels.
    uint32_t target;
    uint8_t owner;
    executor kind;
    uint8_t first_inflight;
    uint8_t num_inflight;
};

/// A function has a bucket of its own, and one more for each key that it serves apart.
enum class bucket_use : uint8_t { empty, kernel, function, key };

struct alignas(32) bucket {
    uint64_t key;
    /// A function's id, or that hash of a kernel's name.
    uint32_t id;
    bucket_use use;
    bool serves_any_key;
    bool has_keys;
    bool sees_cut_frames;
    route to;
};

struct kernel_entry {
    const char* name;
    control_block* control;
    uint8_t* queue;
    uint32_t capacity_bits;
    uint32_t message_bytes;
};

constexpr uint32_t no_kernel = ~0U;

/// A hash table with linear probing, at most half full.
struct table_view {
    const bucket* buckets;
    uint32_t mask;
    const kernel_entry* kernels;
    uint32_t num_kernels;

    QEC_HOST_DEVICE uint32_t home_bucket(uint32_t id, uint64_t key) const {
        return static_cast<uint32_t>(((key * 0xD6E8FEB86659FD93) ^ id) * 0x9E3779B97F4A7C15 >> 32) &
               mask;
    }

    /// An empty bucket if there is none.
    template <class Accepts>
    QEC_HOST_DEVICE bucket probe(bucket_use use, uint32_t id, uint64_t key, Accepts accepts) const {
        for (uint32_t at = home_bucket(id, key);; at = (at + 1) & mask) {
            const bucket seen = buckets[at];
            if (seen.use == bucket_use::empty ||
                (seen.use == use && seen.id == id && seen.key == key && accepts(seen)))
                return seen;
        }
    }

    /// Returns the status for a call that has no route. A route for its key wins over one for any.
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

    QEC_HOST_DEVICE bool sees_cut_frames(uint32_t id) const {
        return probe(bucket_use::function, id, 0, [](const bucket&) { return true; })
            .sees_cut_frames;
    }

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
