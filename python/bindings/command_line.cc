// Binds what the gr-qec command needs from the library beyond the public blocks: the reader of
// text, the check of firing rates, private controls of the sources, and the log's warnings.

#include "block_class.h"

#include "blocks/source_controls.h"
#include "model/dem/firing_rates.h"
#include "model/io/text_file.h"
#include "model/sample/circuit_noise.h"

#include <gnuradio/logger.h>
#include <spdlog/sinks/base_sink.h>

namespace gr::qec::bindings {
namespace {

/// A destination for GNU Radio's log that keeps the warnings until they are taken. Any thread may
/// log, so it never calls Python. Errors are dropped, because they also arrive as exceptions.
class warning_collector final : public spdlog::sinks::base_sink<std::mutex> {
public:
    std::vector<std::string> take() {
        const std::lock_guard lock(mutex_);
        return std::exchange(d_warnings, {});
    }

private:
    void sink_it_(const spdlog::details::log_msg& message) override {
        // GNU Radio's buffers warn whenever they round up their size, which no user can act on.
        const std::string_view logger(message.logger_name.data(), message.logger_name.size());
        if (message.level == spdlog::level::warn && !logger.starts_with("buffer"))
            d_warnings.emplace_back(message.payload.data(), message.payload.size());
    }
    void flush_() override {}

    std::vector<std::string> d_warnings;
};

/// Returns UTF-8 as a Python string, with the replacement character for any invalid bytes.
py::str lenient_str(const std::string& text) {
    return py::bytes(text).attr("decode")("utf-8", "replace");
}

void bind_log(py::module_& module) {
    const auto collector = std::make_shared<warning_collector>();
    module.def("collect_logged_warnings", [collector] {
        gr::logging& log = gr::logging::singleton();
        std::static_pointer_cast<spdlog::sinks::dist_sink_mt>(log.default_backend())
            ->set_sinks({collector});
        log.set_default_level(spdlog::level::warn);
    });
    module.def("take_logged_warnings", [collector] {
        std::vector<py::str> warnings;
        for (const std::string& warning : collector->take())
            warnings.push_back(lenient_str(warning));
        return warnings;
    });
}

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

} // namespace

void bind_command_line(py::module_& module) {
    bind_log(module);
    bind_text(module);
    py::class_<firing_rate_check>(module, "firing_rate_check", "A model's firing rates.")
        .def(py::init([](const model& source, const std::optional<std::string>& basis) {
                 return without_gil([&] { return firing_rate_check(source, basis); });
             }),
             "model"_a, "basis"_a)
        .def(
            "misfit",
            [](const firing_rate_check& self, const py::bytes& shots) {
                const std::string_view bytes = shots;
                return self.misfit({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
            },
            "shots"_a);
    module.def("keep_subsample", &keep_subsample, "source"_a);
    module.def(
        "subsample_of",
        [](shot_file_source& source) {
            const std::vector<uint8_t> shots = subsample_of(source);
            return py::bytes(reinterpret_cast<const char*>(shots.data()), shots.size());
        },
        "source"_a);
    module.def("count_shots_within", &count_shots_within, "source"_a, "seconds"_a, releases_gil());
    module.def("select_shots", &select_shots, "sampler"_a, "seed"_a, "first_shot"_a, "num_shots"_a);
    module.def("has_disjoint_channels", &has_disjoint_channels, "circuit"_a);
}

} // namespace gr::qec::bindings
