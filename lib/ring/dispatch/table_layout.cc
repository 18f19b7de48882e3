// Builds the routing table's buckets, as an open-addressing hash table with linear probing. Its
// size is a power of two, and it is at most half full. There is one bucket for each kernel, one for
// each function, and one for each key that has a route of its own.

#include "ring/dispatch/table_layout.h"

#include <bit>
#include <map>
#include <set>
#include <stdexcept>

namespace gr::qec::ring::detail {

void check_name(const std::string& what, const std::string& name,
                const std::vector<std::string>& taken) {
    if (name.empty() || name.find('\0') != std::string::npos)
        throw std::invalid_argument("a " + what + " needs a name, without NUL characters");
    if (std::find(taken.begin(), taken.end(), name) != taken.end())
        throw std::invalid_argument("there are two " + what + "s named '" + name + "'");
}

std::vector<bucket> build_buckets(const std::vector<named_route>& routes,
                                  const std::vector<std::string>& kernels) {
    std::vector<bucket> entries;
    std::vector<std::string> seen;
    for (const std::string& name : kernels) {
        check_name("kernel", name, seen);
        entries.push_back({.id = function_id(name.c_str()),
                           .use = bucket_use::kernel,
                           .to = {.target = static_cast<uint32_t>(seen.size())}});
        seen.push_back(name);
    }

    // All routes of a function share its bucket. Its name is kept beside it, to detect two names
    // that hash to one id.
    std::map<uint32_t, std::pair<std::string, bucket>> functions;
    std::set<std::pair<uint32_t, std::optional<uint64_t>>> served;
    for (const auto& [name, key, to, accepts_truncated_frames] : routes) {
        check_name("function", name);
        const uint32_t id = function_id(name.c_str());
        auto& [first_name, function] =
            functions.try_emplace(id, name, bucket{.id = id, .use = bucket_use::function})
                .first->second;
        if (first_name != name)
            throw std::invalid_argument(
                ("the functions '" + first_name).append("' and '" + name + "' have the same id"));
        if (!served.emplace(id, key).second)
            throw std::invalid_argument("two handlers on one ring serve '" + name + "' for " +
                                        (key ? "key " + std::to_string(*key) : "any key"));
        (key ? function.has_keys : function.serves_any_key) = true;
        function.accepts_truncated_frames =
            function.accepts_truncated_frames || accepts_truncated_frames;
        if (key)
            entries.push_back({.key = *key, .id = id, .use = bucket_use::key, .to = to});
        else
            function.to = to;
    }
    for (const auto& [id, function] : functions)
        entries.push_back(function.second);
    if (entries.empty())
        throw std::invalid_argument("a routing table cannot be empty");

    std::vector<bucket> buckets(std::bit_ceil(2 * entries.size()));
    const table_view table{buckets.data(), static_cast<uint32_t>(buckets.size() - 1)};
    for (const bucket& entry : entries) {
        uint32_t at = table.home_bucket(entry.id, entry.key);
        while (buckets[at].use != bucket_use::empty)
            at = (at + 1) & table.mask;
        buckets[at] = entry;
    }
    return buckets;
}

} // namespace gr::qec::ring::detail
