// The library's own checks of a block's arguments, for GRC's editor. None opens or plans anything.

#include "bindings.h"

#include "decode/api/decoder.h"
#include "gpu/placement.h"
#include "ring/client/connection.h"
#include "ring/transport/wire_options.h"

namespace gr::qec::bindings {

void bind_checks(py::module_& module) {
    module.def("member_names", &gpu::member_names);
    module.def("check_endpoint",
               [](const std::string& endpoint) { ring::parse_endpoint(endpoint); });
    module.def("ignored_arguments",
               [](const std::string& provider, const std::vector<std::string>& arguments) {
                   const auto options = ring::wire_options_of(provider, arguments);
                   return options ? options->ignored : std::vector<std::string>();
               });
    module.def("check_decoder", [](const model& source, const std::string& name,
                                   const py::dict& parameters) {
        const decode::factory& kind = decode::choose(name, source);
        const decode::parameter_set checked(name, kind.parameters, to_parameters(parameters));
        decode::check_takes(kind, source);
    });
}

} // namespace gr::qec::bindings
