#pragma once

// Runs an ensemble. A screen answers the plainest shots. The rest go through stages, each of which
// runs a few more members and pools their solutions by synthesis. After each stage, the shots whose
// answers are no longer in doubt leave the to-do list. That list stays on the device, so the host
// enqueues every stage and waits for none. Synthesis makes a lighter solution from the parts in
// which two solutions differ.

#include "decode/api/decoder.h"
#include "decode/compose/ensemble_gap.h"

namespace gr::qec::decode::ensemble {

/// One step of an ensemble: the members that it runs, and when a shot leaves.
struct stage {
    /// The stage's kind of member, as an index into schedule::kinds.
    size_t kind;
    /// The stage runs the members of that kind from `first_member` on. A shot's memory grows with
    /// the largest `num_members` of any stage.
    uint32_t first_member;
    uint32_t num_members;
    /// A shot without a solution never leaves before the last stage, and is given up there.
    exit_rule rule;
};

/// The kinds of member, and the stages in order.
struct schedule {
    /// The plan of each kind of member, for the same model and device as the ensemble.
    std::vector<std::unique_ptr<member_plan>> kinds;
    std::vector<stage> stages;
    /// The members that look for a solution of another logical class, if batches may ask for the
    /// gap. Every stage that can have a choice of classes must then have the first one's
    /// `vote_bonus`.
    std::unique_ptr<gap_plan> gap;
};

/// Plans the ensemble for a model, which has that Tanner graph. On the host, it uses the parameter
/// `threads`.
std::unique_ptr<plan> make_plan(schedule members, const error_model& model,
                                const tanner_graph& graph, const parameter_set& parameters,
                                gpu::device& device);

} // namespace gr::qec::decode::ensemble
