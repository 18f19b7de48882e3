#pragma once

#include "model/io/file.h"
#include "stream/member.h"
#include "util/bits.h"

#include <gnuradio/io_signature.h>

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <random>

namespace gr::qec {

inline int port_size(size_t num_bits) { return static_cast<int>(util::item_bytes(num_bits)); }

/// Returns a size or a count that GNU Radio can take, and refuses any other.
inline int checked(const std::string& what, size_t value, size_t factor = 1) {
    constexpr size_t most = size_t{1} << 30;
    if (value == 0 || value > most / factor)
        throw std::invalid_argument(
            fmt::format("{} must be from 1 to {}, not {}", what, most / factor, value));
    return static_cast<int>(value * factor);
}

/// From `least` to `most` ports of one size; a `most` of -1 is any number.
inline io_signature::sptr ports_of(size_t itemsize, int least = 1, int most = 1) {
    return io_signature::make(least, most, checked("itemsize", itemsize));
}

inline io_signature::sptr no_ports() { return io_signature::make(0, 0, 0); }

/// Ports of these sizes, of which the first `num_required` must be connected.
inline io_signature::sptr listed_ports(const std::vector<int>& sizes, int num_required) {
    return io_signature::makev(num_required, static_cast<int>(sizes.size()), sizes);
}

inline uint64_t given_or_fresh(std::optional<uint64_t> seed) {
    std::random_device entropy;
    return seed ? *seed : std::uniform_int_distribution<uint64_t>(0, INT64_MAX)(entropy);
}

/// Counts a source's shots towards its limit, where 0 is no limit.
class shot_budget {
public:
    explicit shot_budget(uint64_t limit) : d_limit(limit == 0 ? UINT64_MAX : limit) {}

    size_t allowed(int wanted) const { return std::min<uint64_t>(wanted, d_limit - d_spent); }
    uint64_t spent() const { return d_spent; }

    /// Returns what work() returns for that many shots.
    int spend(size_t count) {
        d_spent += count;
        return static_cast<int>(count);
    }

private:
    uint64_t d_limit;
    uint64_t d_spent = 0;
};

/// An output port that need not be connected.
inline uint8_t* optional_output(const gr_vector_void_star& outputs, size_t port) {
    return port < outputs.size() ? static_cast<uint8_t*>(outputs[port]) : nullptr;
}

inline std::string resource_of(const file_identity& file) {
    return "file " + std::to_string(file.device) + ":" + std::to_string(file.inode);
}

/// Blocks claim the files that they depend on, so that no sink of the flowgraph overwrites one.
inline void claim_file(gr::block& claimant, const std::optional<file_identity>& file) {
    if (file)
        stream::member::of(claimant)->graph().claim(resource_of(*file), claimant);
}

} // namespace gr::qec
