// Binds the library's own checks of a block's arguments, for GRC's editor. None of them opens a
// device or a socket, or plans a decoder.

#include "block_class.h"

#include "blocks/decoder_handler_impl.h"
#include "gpu/placement.h"
#include "ring/client/connection.h"
#include "ring/transport/provider_options.h"
#include "service/validation.h"

namespace gr::qec::bindings {
namespace {

/// The round sizes, whether the stream is endless, and the repeats.
using rounds_argument = std::tuple<std::vector<size_t>, bool, uint64_t>;
/// The dispatch, the keys of the windows, and the rows of the detector matrix.
using served_argument = std::tuple<std::string, std::optional<py::dict>,
                                   std::optional<std::vector<std::vector<uint32_t>>>>;

/// Converts Python's arguments for service::check_decoder_use(), which throws if the decoder cannot
/// be used in that way.
void check_decoder(const model& source, const std::string& name, const py::dict& parameters,
                   const std::string& device, const std::vector<std::string>& outputs,
                   const std::optional<rounds_argument>& rounds,
                   const std::optional<served_argument>& served) {
    service::decoder_use use{name, to_parameters(parameters), device, outputs};
    if (rounds) {
        round_options& options = use.rounds.emplace();
        std::tie(options.round_sizes, options.endless, options.repeats) = *rounds;
    }
    if (served) {
        const auto& [dispatch, windows, matrix] = *served;
        use.served = setup_of(
            source, {.dispatch = dispatch,
                     .detector_matrix = matrix,
                     .windows = windows ? std::optional(to_parameters(*windows)) : std::nullopt});
    }
    service::check_decoder_use(source, std::move(use));
}

} // namespace

void bind_checks(py::module_& module) {
    module.def("member_names", &gpu::member_names, "device"_a);
    module.def("ring_name", &ring::ring_name, "endpoint"_a);
    module.def(
        "ignored_arguments",
        [](const std::string& provider, const std::vector<std::string>& arguments) {
            const auto options = ring::parse_provider_options(provider, arguments);
            return options ? options->ignored : std::vector<std::string>();
        },
        "provider"_a, "arguments"_a);
    const service::decoder_use defaults;
    module.def("check_decoder", &check_decoder, "model"_a, "name"_a = defaults.name,
               "parameters"_a = py::dict(), "device"_a = defaults.device,
               "outputs"_a = defaults.outputs, "rounds"_a = py::none(), "served"_a = py::none());
}

} // namespace gr::qec::bindings
