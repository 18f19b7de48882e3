// Binds what the gr-qec command needs to read text and to write files.

#include "native.h"

#include "model/io/file.h"
#include "model/io/text_file.h"

namespace gr::qec::bindings {

void bind_text(py::module_& module) {
    module.def(
        "read_text",
        [](const path_like& file) {
            return lenient_str(without_gil([&] { return read_text(file.value); }));
        },
        "path"_a);
    module.def(
        "plain_text",
        [](const py::bytes& contents, const std::string& name) {
            return lenient_str(plain_text(std::string(contents), name));
        },
        "contents"_a, "name"_a);
    module.def(
        "inherited_output", [](const path_like& file) { return inherited_output(file.value); },
        "path"_a);
}

} // namespace gr::qec::bindings
