// Parses placements, and opens the devices that they name. A placement is "auto", "host", "cuda",
// "cuda:N" or the partition "cuda:N/FIRST-LAST". A mesh's placement is a list of those, with
// commas.

#include "gpu/placement.h"

#include "gpu/cuda/device.h"
#include "gpu/cuda/partition.h"
#include "util/portable.h"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

#include <dlfcn.h>

#include <charconv>

namespace gr::qec::gpu {
namespace {

constexpr size_t max_members = 64;

/// A parsed name of a GPU or of a partition: the GPU's index, and which multiprocessors to use.
struct cuda_name {
    int index = 0;
    processor_range processors;
};

/// Removes the prefix from the front of the text if it is there, and returns whether it was.
bool consume(std::string_view& text, std::string_view prefix) {
    const bool is_there = text.starts_with(prefix);
    text.remove_prefix(is_there ? prefix.size() : 0);
    return is_there;
}

/// Removes an integer from the front of the text, and returns whether there was one that is not
/// negative.
bool consume(std::string_view& text, int& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(end - text.data());
    return error == std::errc() && number >= 0;
}

/// Parses "cuda[:N][/FIRST-[LAST]]". Returns nothing for any other text.
std::optional<cuda_name> parse_cuda(std::string_view text) {
    cuda_name name;
    if (!consume(text, "cuda") || (consume(text, ":") && !consume(text, name.index)))
        return std::nullopt;
    if (consume(text, "/")) {
        if (!consume(text, name.processors.first) || !consume(text, "-"))
            return std::nullopt;
        if (!text.empty() && !consume(text, name.processors.last.emplace()))
            return std::nullopt;
    }
    return text.empty() ? std::optional(name) : std::nullopt;
}

/// Returns the error for a well-formed name whose device cannot be opened.
std::invalid_argument unavailable_error(const std::string& placement, const std::string& why) {
    return std::invalid_argument(fmt::format("device '{}' is not available: {}", placement, why));
}

/// Parses the name of a GPU or of a partition, without asking whether it exists. Throws
/// std::invalid_argument if it is malformed or its range is reversed.
cuda_name checked_cuda_name(const std::string& placement) {
    const std::optional<cuda_name> name = parse_cuda(placement);
    if (!name)
        throw std::invalid_argument(fmt::format("unknown device '{}': use auto, cuda, cuda:N or "
                                                "host, or a partition such as cuda:0/0-7",
                                                placement));
    if (name->processors.first > name->processors.last.value_or(INT_MAX))
        throw unavailable_error(placement, "its last multiprocessor comes before its first");
    return *name;
}

} // namespace

bool has_cuda_driver() { return util::with_cuda && dlopen("libcuda.so.1", RTLD_LAZY) != nullptr; }

device& open_device(const std::string& placement) {
    if (placement == "host")
        return host_device();
    if (placement == "auto")
        return open_device(cuda_devices().count > 0 ? "cuda" : "host");
    if (placement.find(',') != std::string::npos)
        throw std::invalid_argument(
            fmt::format("'{}' is a mesh, but this runs on one device: give a member", placement));

    [[maybe_unused]] const cuda_name name = checked_cuda_name(placement);
    const cuda_availability& availability = cuda_devices();
    if constexpr (util::with_cuda) {
        try {
            if (name.index < availability.count)
                return cuda_device(name.index, name.processors);
        } catch (const std::invalid_argument& why) {
            throw unavailable_error(placement, why.what());
        }
    }
    throw unavailable_error(
        placement, availability.count == 0
                       ? availability.why_none
                       : fmt::format("the last GPU here is cuda:{}", availability.count - 1));
}

std::vector<std::string> member_names(const std::string& placement) {
    std::vector<std::string> names;
    boost::split(names, placement, [](char letter) { return letter == ','; });
    if (names.size() > max_members)
        throw std::invalid_argument(
            fmt::format("a mesh has at most {} members, not {}", max_members, names.size()));
    for (size_t member = 0; member < names.size(); ++member) {
        std::string& name = names[member];
        boost::trim(name);
        if (name.empty() && names.size() > 1)
            throw std::invalid_argument(
                fmt::format("member {} of the mesh '{}' has no name", member, placement));
        if (name != "host" && name != "auto")
            checked_cuda_name(name);
    }
    return names;
}

std::vector<device*> open_members(const std::string& placement) {
    std::vector<device*> members;
    for (const std::string& name : member_names(placement))
        members.push_back(&open_device(name));
    return members;
}

/// Returns the list from which open_members() opens these devices.
std::string placement_of(const std::vector<device*>& members) {
    std::string names;
    for (const device* member : members)
        names += (names.empty() ? "" : ",") + member->name();
    return names;
}

/// Returns the multiprocessors at which a partition of the device's GPU can begin, followed by the
/// GPU's number of multiprocessors.
std::vector<int> partition_bounds([[maybe_unused]] device& owner) {
    if constexpr (util::with_cuda) {
        if (const std::optional<cuda_name> name = parse_cuda(owner.name())) {
            owner.activate();
            return cuda_group_bounds(name->index);
        }
    }
    return {};
}

/// Returns whether these are two different devices that have a multiprocessor in common.
bool overlap(device& one, device& other) {
    if (&one == &other || &one.whole() != &other.whole())
        return false;
    const auto begins_before_the_end = [](const device& left, const device& right) {
        const auto first_of = [](const device& candidate) {
            return parse_cuda(candidate.name()).value_or(cuda_name{}).processors.first;
        };
        return first_of(left) < first_of(right) + right.properties().num_processors;
    };
    return begins_before_the_end(one, other) && begins_before_the_end(other, one);
}

} // namespace gr::qec::gpu
