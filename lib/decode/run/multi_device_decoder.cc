// Prepares a decoder on each device of a mesh, and sizes the workers that will share the shots.

#include "decode/run/multi_device_decoder.h"

#include "decode/registry.h"
#include "gpu/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace gr::qec::decode {

multi_device_decoder::multi_device_decoder(const std::string& name, const model& model,
                                           const parameter_map& parameters,
                                           const std::vector<gpu::device*>& devices,
                                           const field_set& wanted)
    : d_fields(wanted) {
    // A shot's result must not depend on the member that it goes to.
    const bool has_gpu = std::ranges::any_of(devices, &gpu::device::is_cuda);
    decoder_choice choice = choose_decoder(name, model, parameters, has_gpu, wanted);
    if (has_gpu && !std::ranges::all_of(devices, &gpu::device::is_cuda) &&
        choice.kind->agree_across_back_ends != nullptr)
        choice.kind->agree_across_back_ends(choice.parameters);
    for (gpu::device* device : devices) {
        // Members share a plan if they are one device, or if the decoder runs only on the host.
        const auto same = std::ranges::find_if(d_members, [&](const prepared& earlier) {
            return earlier.device == device || !earlier.kind->runs_on_cuda;
        });
        prepared member = same != d_members.end() ? *same : prepare(choice, model, *device, wanted);
        d_members.push_back(std::move(member));
    }
    for (const field& row : fields)
        if (!row.needs_own_plan() && kind().offers(row))
            d_fields.add(row.name);
}

std::string multi_device_decoder::placement() const {
    std::vector<gpu::device*> devices(d_members.size());
    std::ranges::transform(d_members, devices.begin(), &prepared::device);
    return gpu::placement_of(devices);
}

std::string multi_device_decoder::method() const {
    std::string text = d_members.front().plan->method;
    for (const prepared& member : d_members)
        if (member.plan->method != d_members.front().plan->method)
            text += fmt::format("; on {}, {}", member.device->name(), member.plan->method);
    return text;
}

uint64_t multi_device_decoder::num_sent_to_cpu() const {
    std::set<const plan*> counted;
    uint64_t sum = 0;
    for (const prepared& member : d_members)
        sum += counted.insert(member.plan.get()).second ? member.plan->num_sent_to_cpu() : 0;
    return sum;
}

gpu::device& multi_device_decoder::home() const {
    const auto is_cuda = [](const prepared& member) { return member.device->is_cuda(); };
    return std::ranges::all_of(d_members, is_cuda) ? *d_members.front().device : gpu::host_device();
}

bool multi_device_decoder::is_at_home(const prepared& member) const {
    return &member.device->whole() == &home().whole();
}

size_t multi_device_decoder::num_workers() const {
    size_t per_member = SIZE_MAX;
    for (const prepared& member : d_members)
        per_member = std::min(per_member, member.plan->num_workers);
    // The load balancer needs two batches on a member to see that it lags.
    return d_members.size() == 1 ? per_member : d_members.size() * std::max<size_t>(per_member, 2);
}

size_t multi_device_decoder::capacity_of(size_t worker, bool is_staged) const {
    constexpr size_t max_staged_bytes = 32 << 20;
    return std::min(member_of(worker).plan->batch_shots,
                    is_staged ? 1 + max_staged_bytes / shape().bytes_of(d_fields) : SIZE_MAX);
}

} // namespace gr::qec::decode
