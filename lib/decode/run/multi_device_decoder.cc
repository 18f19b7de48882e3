#include "decode/run/multi_device_decoder.h"

#include "gpu/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gr::qec::decode {
namespace {

constexpr size_t most_staged_bytes = 32 << 20;

/// A shot's result must not depend on the member that it goes to, and the host has no half
/// precision.
void agree_on_precision(const factory& kind, parameter_map& parameters) {
    if (std::ranges::count(kind.parameters, "precision", &parameter_spec::name) == 0)
        return;
    const parameter_value automatic = std::string("auto");
    if (parameter_value& asked = parameters.try_emplace("precision", automatic).first->second;
        asked == automatic && !parameters.contains("proc_float"))
        asked = std::string("single");
}

} // namespace

spread::spread(std::string name, const model& model, parameter_map parameters,
               const std::vector<gpu::device*>& devices)
    : d_sizes(sizes_of(model)) {
    if (std::ranges::any_of(devices, &gpu::device::is_cuda) &&
        !std::ranges::all_of(devices, &gpu::device::is_cuda)) {
        const factory& kind = choose(name, model, parameters, true);
        name = kind.name;
        agree_on_precision(kind, parameters);
    }
    for (gpu::device* device : devices) {
        const auto same = std::ranges::find_if(d_members, [&](const prepared& each) {
            return each.device == device || !each.kind->runs_on_cuda;
        });
        prepared made = same != d_members.end() ? *same : prepare(name, model, parameters, *device);
        d_members.push_back(std::move(made));
    }
}

std::string spread::placement() const {
    std::vector<gpu::device*> devices(d_members.size());
    std::ranges::transform(d_members, devices.begin(), &prepared::device);
    return gpu::placement_of(devices);
}

std::string spread::method() const {
    std::string all = d_members.front().plan->method;
    for (const prepared& member : d_members)
        if (member.plan->method != d_members.front().plan->method)
            all += fmt::format("; on {}, {}", member.device->name(), member.plan->method);
    return all;
}

uint64_t spread::num_sent_to_cpu() const {
    std::set<const plan*> counted;
    uint64_t sum = 0;
    for (const prepared& member : d_members)
        sum += counted.insert(member.plan.get()).second ? member.plan->num_sent_to_cpu() : 0;
    return sum;
}

gpu::device& spread::home() const {
    const auto is_cuda = [](const prepared& member) { return member.device->is_cuda(); };
    return std::ranges::all_of(d_members, is_cuda) ? *d_members.front().device : gpu::host_device();
}

bool spread::is_at_home(const prepared& member) const {
    return &member.device->whole() == &home().whole();
}

size_t spread::num_lanes() const {
    size_t each = SIZE_MAX;
    for (const prepared& member : d_members)
        each = std::min(each, member.plan->num_workers);
    // It takes two to see that a member lags.
    return d_members.size() == 1 ? each : d_members.size() * std::max<size_t>(each, 2);
}

size_t spread::capacity_of(size_t lane, bool is_staged) const {
    return std::min(member_of(lane).plan->batch_shots,
                    is_staged ? 1 + most_staged_bytes / (d_sizes[0] + d_sizes[1]) : SIZE_MAX);
}

} // namespace gr::qec::decode
