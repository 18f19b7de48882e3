// Builds, on the host, the hash table in which dispatchers look up the route of a call and kernels
// look up each other's names.

#pragma once

#include <gnuradio/qec/ring/detail/table_view.h>

#include <optional>
#include <string>
#include <vector>

namespace gr::qec::ring::detail {

/// A route, with the function and the key whose calls take it.
struct named_route {
    std::string function;
    /// The routing key. Without one, the route serves any key, which is not the same as key 0.
    std::optional<uint64_t> key;
    route to;
    /// Whether oversize and truncated frames also reach the function.
    bool accepts_truncated_frames = false;
};

/// Throws std::invalid_argument if a name is empty, has a NUL character, or is among `taken`.
/// `what` is the noun for the message, such as "kernel".
void check_name(const std::string& what, const std::string& name,
                const std::vector<std::string>& taken = {});

/// Returns the buckets of a routing table that holds these routes and kernel names. Throws
/// std::invalid_argument if both lists are empty, if a name is bad, or if a request could not tell
/// two routes apart.
std::vector<bucket> build_buckets(const std::vector<named_route>& routes,
                                  const std::vector<std::string>& kernels);

} // namespace gr::qec::ring::detail
