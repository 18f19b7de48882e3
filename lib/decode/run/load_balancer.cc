#include "decode/run/load_balancer.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gr::qec::decode {
namespace {

/// Gentle, since a lone slow shot is overtaken too, and a change shows only some batches later.
constexpr double step_down = 0.97;
constexpr double least_weight = 1e-4;

} // namespace

load_balancer::load_balancer(std::vector<double> speeds) : d_weights(std::move(speeds)) {
    rescale();
}

size_t load_balancer::of(size_t member, size_t num_shots) {
    learn();
    return static_cast<size_t>(std::ceil(d_weights[member] * static_cast<double>(num_shots)));
}

void load_balancer::add(size_t member, gpu::event_ptr finished) {
    d_calls.push_back({member, std::move(finished)});
}

void load_balancer::learn() {
    std::vector<bool> has_finished_later(d_weights.size());
    for (size_t at = d_calls.size(); at-- > 0;) {
        call& each = d_calls[at];
        if (each.finished->wait_for({})) {
            has_finished_later[each.member] = true;
            continue;
        }
        const bool is_overtaken = std::count(has_finished_later.begin(), has_finished_later.end(),
                                             true) > (has_finished_later[each.member] ? 1 : 0);
        if (is_overtaken && !std::exchange(each.is_overtaken, true))
            d_weights[each.member] *= step_down;
    }
    std::erase_if(d_calls, [](const call& each) { return each.finished->seen_finished(); });
    rescale();
}

void load_balancer::rescale() {
    const double most = std::ranges::max(d_weights);
    for (double& weight : d_weights)
        weight = std::max(weight / most, least_weight);
}

} // namespace gr::qec::decode
