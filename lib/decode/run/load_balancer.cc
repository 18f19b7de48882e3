// Implements the load balancer. Each member of a mesh has a weight that scales its batches, and the
// weight falls a little whenever a later batch on another member finishes before one of its own.

#include "decode/run/load_balancer.h"

#include "decode/run/multi_device_decoder.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gr::qec::decode {
namespace {

/// The factor by which an overtaken member's weight falls. It is gentle, because a single slow shot
/// also gets a batch overtaken, and because a change shows only some batches later.
constexpr double penalty_factor = 0.97;
/// No weight falls below this, so that every member keeps getting shots and can recover.
constexpr double min_weight = 1e-4;

} // namespace

/// Returns a first guess at the relative speeds of the mesh's members, in which a multiprocessor
/// counts as four CPU cores.
std::vector<double> guessed_speeds(const multi_device_decoder& planned) {
    std::vector<double> speeds;
    for (const prepared& member : planned.members())
        speeds.push_back(member.device->properties().num_processors *
                         (member.device->is_cuda() ? 4.0 : 1.0));
    return speeds;
}

load_balancer::load_balancer(std::vector<double> speeds) : d_weights(std::move(speeds)) {
    rescale();
}

/// Returns how many shots the member should take, if the fastest member would take `num_shots`.
size_t load_balancer::share_of(size_t member, size_t num_shots) {
    update_weights();
    return static_cast<size_t>(std::ceil(d_weights[member] * static_cast<double>(num_shots)));
}

void load_balancer::record_batch(size_t member, gpu::event_ptr finished) {
    d_pending.push_back({member, std::move(finished)});
}

void load_balancer::update_weights() {
    // The loop goes from the newest batch to the oldest, and notes which members have finished one.
    std::vector<bool> has_finished_later(d_weights.size());
    for (size_t at = d_pending.size(); at-- > 0;) {
        pending_batch& pending = d_pending[at];
        if (pending.finished->wait_for({})) {
            has_finished_later[pending.member] = true;
            continue;
        }
        const bool is_overtaken = std::count(has_finished_later.begin(), has_finished_later.end(),
                                             true) > (has_finished_later[pending.member] ? 1 : 0);
        if (is_overtaken && !std::exchange(pending.is_overtaken, true))
            d_weights[pending.member] *= penalty_factor;
    }
    std::erase_if(d_pending,
                  [](const pending_batch& pending) { return pending.finished->seen_finished(); });
    rescale();
}

/// Scales the weights so that the largest is 1, and keeps each above a small minimum.
void load_balancer::rescale() {
    const double max_weight = std::ranges::max(d_weights);
    for (double& weight : d_weights)
        weight = std::max(weight / max_weight, min_weight);
}

} // namespace gr::qec::decode
