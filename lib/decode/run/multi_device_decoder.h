#pragma once

#include "decode/run/staging.h"

namespace gr::qec::decode {

/// A decoder that is prepared on each member of a mesh, or on one device. Its lanes, each a worker
/// with a queue, belong to the members in turn.
class QEC_API spread {
public:
    spread(std::string name, const model& model, parameter_map parameters,
           const std::vector<gpu::device*>& devices);

    const factory& kind() const { return *d_members.front().kind; }
    const std::vector<prepared>& members() const { return d_members; }
    const shot_sizes& sizes() const { return d_sizes; }
    std::string placement() const;
    std::string method() const;
    uint64_t num_sent_to_cpu() const;

    /// The device whose queues can drive every member: the first, or the host if it is one.
    gpu::device& home() const;
    /// Whether the member works in the memory of home().
    bool is_at_home(const prepared& member) const;

    size_t num_lanes() const;
    const prepared& member_of(size_t lane) const { return d_members[lane % d_members.size()]; }
    /// The most shots that a lane takes at once, where they are staged or else.
    size_t capacity_of(size_t lane, bool is_staged) const;

private:
    const shot_sizes d_sizes;
    std::vector<prepared> d_members;
};

} // namespace gr::qec::decode
