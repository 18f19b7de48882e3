#pragma once

#include <gnuradio/qec/ring/detail/table_view.h>

#include <optional>
#include <string>
#include <vector>

namespace gr::qec::ring::detail {

struct named_route {
    std::string function;
    /// None serves any key, which is not the same as key 0.
    std::optional<uint64_t> key;
    route to;
    bool sees_cut_frames = false;
};

/// Throws std::invalid_argument for a name that cannot go into a table beside those `taken`.
void check_name(const std::string& what, const std::string& name,
                const std::vector<std::string>& taken = {});

/// The buckets of a table_view. Throws std::invalid_argument if there is nothing to find, for a bad
/// name, and for two routes that a request could not tell apart.
std::vector<bucket> build_buckets(const std::vector<named_route>& routes,
                                  const std::vector<std::string>& kernels);

} // namespace gr::qec::ring::detail
