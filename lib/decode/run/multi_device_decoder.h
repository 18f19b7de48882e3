#pragma once

// One decoder, prepared on each member of a mesh. A single device counts as a mesh of one member.

#include "decode/registry.h"

namespace gr::qec::decode {

/// Holds a plan for each member, and says how many workers to run on them. Workers are numbered
/// from 0, and belong to the members in turn. The caller makes the workers and their queues.
class QEC_API multi_device_decoder {
public:
    /// The arguments are those of prepare(), and it throws what that does.
    multi_device_decoder(const std::string& name, const model& model,
                         const parameter_map& parameters, const std::vector<gpu::device*>& devices,
                         const field_set& wanted);

    /// Returns the same decoder on the same devices, planned for the same errors with other
    /// probabilities. "auto" does not choose again, and parameters that set rates no longer apply.
    /// Throws std::invalid_argument as prepare() does, or if the rows of an output would change.
    multi_device_decoder replanned(const model& model) const;

    const decoder_type& kind() const { return *d_members.front().kind; }
    const std::vector<prepared>& members() const { return d_members; }
    const batch_shape& shape() const { return d_members.front().shape; }
    /// The fields that its batches may have.
    const field_set& batch_fields() const { return d_fields; }
    /// The devices that it runs on, as the text that opens them.
    std::string placement() const;
    /// The plans' methods, with the device of each one that differs from the first.
    std::string method() const;
    /// The number of shots that all members together have left to a decoder on the CPU.
    uint64_t num_sent_to_cpu() const;

    /// The device whose queues can drive every member. It is the host if that is a member, and
    /// otherwise the first member.
    gpu::device& home() const;
    /// Whether the member works in the memory of home(). The batches of any other must be staged.
    bool is_at_home(const prepared& member) const;

    /// The number of workers to run over all members, which is the same for each of them.
    size_t num_workers() const;
    /// The member that the worker with that number belongs to.
    const prepared& member_of(size_t worker) const { return d_members[worker % d_members.size()]; }
    /// The most shots that a worker takes at once, which is fewer if its batches are staged.
    size_t capacity_of(size_t worker, bool is_staged) const;

private:
    /// Replaces the members by those for that model.
    void plan_members(const model& model, const std::vector<gpu::device*>& devices);

    decoder_choice d_choice;
    /// The fields that it was planned for.
    field_set d_wanted;
    std::vector<prepared> d_members;
    field_set d_fields;
};

} // namespace gr::qec::decode
