// Prepares a decoder on each device of a mesh, and sizes the workers that will share the shots.

#include "decode/run/multi_device_decoder.h"

#include "decode/api/model_parameters.h"
#include "gpu/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <set>

namespace gr::qec::decode {

multi_device_decoder::multi_device_decoder(const std::string& name, const model& model,
                                           const parameter_map& parameters,
                                           const std::vector<gpu::device*>& devices,
                                           const field_set& wanted)
    : d_wanted(wanted), d_fields(wanted) {
    // A shot's result must not depend on the member that it goes to.
    const bool has_gpu = std::ranges::any_of(devices, &gpu::device::is_cuda);
    d_choice = choose_decoder(name, model, parameters, has_gpu, wanted);
    if (has_gpu && !std::ranges::all_of(devices, &gpu::device::is_cuda) &&
        d_choice.kind->agree_across_back_ends != nullptr)
        d_choice.kind->agree_across_back_ends(d_choice.parameters);
    // A GPU's first queue creates its CUDA context, which takes longer than most planning does. If
    // that fails, so does the planning.
    std::future<void> context;
    if (devices.front()->is_cuda() && d_choice.kind->runs_on_cuda)
        context = std::async(std::launch::async | std::launch::deferred,
                             [&] { devices.front()->make_queue(); });
    plan_members(model, devices);
    for (const field& row : fields)
        if (row.use == field::role::optional_input ? shape().length_of(row) > 0
                                                   : !row.needs_own_plan() && kind().offers(row))
            d_fields.add(row.name);
}

/// Returns the same decoder on the same devices, planned for the same errors with other
/// probabilities.
multi_device_decoder multi_device_decoder::replanned(const model& model) const {
    std::vector<gpu::device*> devices(d_members.size());
    std::ranges::transform(d_members, devices.begin(), &prepared::device);
    multi_device_decoder result = *this;
    result.d_choice.warning = d_members.front().warning;
    for (const char* key : {error_rate_key, error_rates_key})
        result.d_choice.parameters.erase(key);
    result.plan_members(model, devices);
    if (result.shape().num_errors != shape().num_errors)
        throw std::invalid_argument(fmt::format(
            "these priors would give the outputs {} errors in place of {}, because some errors "
            "become or cease to be 0 or above 0.5: name those in varying",
            result.shape().num_errors, shape().num_errors));
    return result;
}

void multi_device_decoder::plan_members(const model& model,
                                        const std::vector<gpu::device*>& devices) {
    d_members.clear();
    for (gpu::device* device : devices) {
        // Members share a plan if they are one device, or if the decoder runs only on the host.
        const auto same = std::ranges::find_if(d_members, [&](const prepared& earlier) {
            return earlier.device == device || !earlier.kind->runs_on_cuda;
        });
        prepared member =
            same != d_members.end() ? *same : prepare(d_choice, model, *device, d_wanted);
        d_members.push_back(std::move(member));
    }
}

std::string multi_device_decoder::placement() const {
    std::vector<gpu::device*> devices(d_members.size());
    std::ranges::transform(d_members, devices.begin(), &prepared::device);
    return gpu::placement_of(devices);
}

/// The plans' methods, with the device of each one that differs from the first.
std::string multi_device_decoder::method() const {
    std::string text = d_members.front().plan->method;
    for (const prepared& member : d_members)
        if (member.plan->method != d_members.front().plan->method)
            text += fmt::format("; on {}, {}", member.device->name(), member.plan->method);
    return text;
}

/// The number of shots that all members together have left to a decoder on the CPU.
uint64_t multi_device_decoder::num_sent_to_cpu() const {
    std::set<const plan*> counted;
    uint64_t sum = 0;
    for (const prepared& member : d_members)
        sum += counted.insert(member.plan.get()).second ? member.plan->num_sent_to_cpu() : 0;
    return sum;
}

/// The device whose queues can drive every member.
gpu::device& multi_device_decoder::home() const {
    const auto is_cuda = [](const prepared& member) { return member.device->is_cuda(); };
    return std::ranges::all_of(d_members, is_cuda) ? *d_members.front().device : gpu::host_device();
}

/// Whether the member works in the memory of home().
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

/// The most shots that a worker takes at once, which is fewer if its batches are staged.
size_t multi_device_decoder::capacity_of(size_t worker, bool is_staged) const {
    constexpr size_t max_staged_bytes = 32 << 20;
    return std::min(member_of(worker).plan->batch_shots,
                    is_staged ? 1 + max_staged_bytes / shape().bytes_of(d_fields) : SIZE_MAX);
}

} // namespace gr::qec::decode
