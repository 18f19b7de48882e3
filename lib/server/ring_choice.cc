#include "server/ring_choice.h"

#include "ring/transport/provider_library.h"
#include "ring/transport/settings.h"
#include "ring/transport/wire_options.h"
#include "service/wire.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace gr::qec::server {
namespace {

using service::decoder_config;
using service::provider_config;

void add_yaml_arguments(const provider_config& section, ring_choice& to) {
    for (const std::string& word : section.arguments) {
        if (to.is_for_gpu && (word == "--gpu" || word.starts_with("--gpu=")))
            section.where.refuse("args cannot have --gpu: give the decoder a cuda_device_id");
        to.arguments.push_back(word);
    }
}

ring_choice choose_ring(const service::server_config& config, const decoder_config& decoder,
                        const invocation& asked) {
    const provider_config& common = config.transport;
    const provider_config& special = config.device_transport;
    const bool is_on_device = decoder.dispatch != "host";
    const provider_config& named = is_on_device && special.name ? special : common;
    ring_choice made{named.name.value_or(asked.transport.value_or("udp")), asked.provider_arguments,
                     named.name ? named.where : decoder.where};
    const bool is_roce = made.provider == "gpu_roce" || made.provider == "gpu-roce";
    if (is_roce || decoder.dispatch == "device_graph") {
        const std::string_view what = is_roce ? "gpu_roce" : "device_graph";
        if (!named.name)
            decoder.at("dispatch")
                .refuse(fmt::format("{} needs its provider in the YAML, as in "
                                    "'transport: {{provider: {}}}'",
                                    what, made.provider));
        if (!made.arguments.empty())
            named.where.refuse(fmt::format("with {}, the provider's arguments belong in args, not "
                                           "on the command line: {}",
                                           what, fmt::join(made.arguments, " ")));
    }
    made.is_for_gpu = is_on_device || is_roce;
    add_yaml_arguments(common, made);
    if (is_on_device)
        add_yaml_arguments(special, made);
    return made;
}

/// Rings of ours that were all given one port or name take the next ports, or add their decoder's
/// id.
void tell_apart(ring_choice& ring, uint32_t decoder, std::map<std::string, unsigned>& num_users) {
    ring::settings given = ring::settings::of_arguments(ring.arguments);
    if (ring.provider == "udp") {
        const uint64_t port = given.number("port", 0, 0, UINT16_MAX);
        if (const unsigned earlier = port > 0 ? num_users[fmt::format("port {}", port)]++ : 0)
            ring.arguments.push_back(fmt::format("--port={}", port + earlier));
    } else if (ring.provider == "shm") {
        if (const auto name = given.take("name"); name && num_users["name " + *name]++ > 0)
            ring.arguments.push_back(fmt::format("--name={}-{}", *name, decoder));
    }
}

} // namespace

std::vector<ring_choice> choose_rings(const service::server_config& config,
                                      const invocation& asked) {
    for (const provider_config* section : {&config.transport, &config.device_transport})
        if (asked.transport && section->name)
            section->where.refuse(
                fmt::format("names the provider {}, so --transport={} cannot be given too",
                            *section->name, *asked.transport));
    std::vector<ring_choice> rings;
    std::map<std::string, unsigned> num_users;
    for (const decoder_config& decoder : config.decoders)
        tell_apart(rings.emplace_back(choose_ring(config, decoder, asked)), decoder.id, num_users);
    return rings;
}

void add_gpu_argument(ring_choice& ring, gpu::device& device) {
    const std::string& name = device.whole().name();
    if (ring.is_for_gpu)
        ring.arguments.push_back("--gpu=" +
                                 (device.is_cuda() ? name.substr(name.find(':') + 1) : "0"));
}

void check_slots(uint32_t slot_bytes) {
    constexpr size_t least = ring::detail::header_bytes + sizeof(service::enqueue_head) + 1;
    if (slot_bytes < least)
        throw std::invalid_argument(
            fmt::format("slots of {} bytes hold no enqueue: --slot-size must be at least {}",
                        slot_bytes, least));
}

std::vector<std::string> check_provider(const ring_choice& choice) {
    try {
        if (choice.provider == "local")
            throw std::invalid_argument("no other process can reach the provider local: use shm");
        ring::load_provider(choice.provider);
        const auto options = ring::wire_options_of(choice.provider, choice.arguments);
        if (!options)
            return {};
        check_slots(options->shape.slot_bytes);
        return options->ignored;
    } catch (const std::invalid_argument& error) {
        choice.where.refuse(error.what());
    }
}

} // namespace gr::qec::server
