// This file chooses and validates the transport of each decoder's ring, by CUDA-Q's rules. A
// provider is the library that implements a transport, such as udp or shm. The YAML has a transport
// section for all decoders and another for those on a device, and the command line may also give a
// provider and arguments.

#include "server/ring_choice.h"

#include "ring/common/settings.h"
#include "ring/transport/provider_library.h"
#include "ring/transport/provider_options.h"
#include "service/wire.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace gr::qec::server {
namespace {

using config::decoder_config;
using config::provider_config;

/// Appends a YAML section's arguments to the ring's. It refuses --gpu for a ring that a GPU uses,
/// because the server sets that from the decoder's device.
void add_yaml_arguments(const provider_config& section, ring_choice& choice) {
    for (const std::string& argument : section.arguments) {
        if (choice.is_for_gpu && (argument == "--gpu" || argument.starts_with("--gpu=")))
            section.where.refuse("args cannot have --gpu: give the decoder a cuda_device_id");
        choice.arguments.push_back(argument);
    }
}

/// Chooses one decoder's ring. The provider comes from the device section if the decoder runs on a
/// device, or else from the common section, or else from --transport, and is udp by default. The
/// arguments are the command line's, followed by those of the sections that apply.
ring_choice choose_ring(const config::server_config& config, const decoder_config& decoder,
                        const server_options& options) {
    const provider_config& common_section = config.transport;
    const provider_config& device_section = config.device_transport;
    const bool is_on_device = decoder.dispatch != "host";
    const provider_config& provider_section =
        is_on_device && device_section.name ? device_section : common_section;
    ring_choice choice{provider_section.name.value_or(options.transport.value_or("udp")),
                       options.provider_arguments,
                       provider_section.name ? provider_section.where : decoder.where};
    const bool is_roce = choice.provider == "gpu_roce" || choice.provider == "gpu-roce";
    if (is_roce || decoder.dispatch == "device_graph") {
        const std::string_view what = is_roce ? "gpu_roce" : "device_graph";
        if (!provider_section.name)
            decoder.at("dispatch")
                .refuse(fmt::format("{} needs its provider in the YAML, as in "
                                    "'transport: {{provider: {}}}'",
                                    what, choice.provider));
        if (!choice.arguments.empty())
            provider_section.where.refuse(
                fmt::format("with {}, the provider's arguments belong in args, not "
                            "on the command line: {}",
                            what, fmt::join(choice.arguments, " ")));
    }
    choice.is_for_gpu = is_on_device || is_roce;
    add_yaml_arguments(common_section, choice);
    if (is_on_device)
        add_yaml_arguments(device_section, choice);
    return choice;
}

/// Keeps udp and shm rings apart when several were given the same port or name. Later rings take
/// the following ports, or append their decoder's id to the name. `num_users` counts the rings that
/// have asked for each port or name so far.
void make_endpoint_unique(ring_choice& ring, uint32_t decoder,
                          std::map<std::string, unsigned>& num_users) {
    ring::settings arguments = ring::settings::of_arguments(ring.arguments);
    if (ring.provider == "udp") {
        const uint64_t port = arguments.number("port", 0, 0, UINT16_MAX);
        if (const unsigned earlier = port > 0 ? num_users[fmt::format("port {}", port)]++ : 0)
            ring.arguments.push_back(fmt::format("--port={}", port + earlier));
    } else if (ring.provider == "shm") {
        if (const auto name = arguments.take("name"); name && num_users["name " + *name]++ > 0)
            ring.arguments.push_back(fmt::format("--name={}-{}", *name, decoder));
    }
}

} // namespace

std::vector<ring_choice> choose_rings(const config::server_config& config,
                                      const server_options& options) {
    for (const provider_config* section : {&config.transport, &config.device_transport})
        if (options.transport && section->name)
            section->where.refuse(
                fmt::format("names the provider {}, so --transport={} cannot be given too",
                            *section->name, *options.transport));
    std::vector<ring_choice> rings;
    std::map<std::string, unsigned> num_users;
    for (const decoder_config& decoder : config.decoders)
        make_endpoint_unique(rings.emplace_back(choose_ring(config, decoder, options)), decoder.id,
                             num_users);
    return rings;
}

/// Adds --gpu for `device` to the arguments, if a GPU uses the ring.
void add_gpu_argument(ring_choice& ring, gpu::device& device) {
    const std::string& name = device.whole().name();
    if (ring.is_for_gpu)
        ring.arguments.push_back("--gpu=" +
                                 (device.is_cuda() ? name.substr(name.find(':') + 1) : "0"));
}

/// Throws std::invalid_argument if a slot of this size cannot hold the smallest enqueue request.
void check_slots(uint32_t slot_bytes) {
    constexpr size_t min_slot_bytes =
        ring::detail::header_bytes + sizeof(service::enqueue_header) + 1;
    if (slot_bytes < min_slot_bytes)
        throw std::invalid_argument(
            fmt::format("slots of {} bytes hold no enqueue: --slot-size must be at least {}",
                        slot_bytes, min_slot_bytes));
}

std::vector<std::string> check_provider(const ring_choice& choice) {
    try {
        if (choice.provider == "local")
            throw std::invalid_argument("no other process can reach the provider local: use shm");
        ring::load_provider(choice.provider);
        const auto options = ring::parse_provider_options(choice.provider, choice.arguments);
        if (!options)
            return {};
        check_slots(options->shape.slot_bytes);
        return options->ignored;
    } catch (const std::invalid_argument& error) {
        choice.origin.refuse(error.what());
    }
}

} // namespace gr::qec::server
