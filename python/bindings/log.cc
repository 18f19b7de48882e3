// Collects the warnings of GNU Radio's log, which the gr-qec command shows as its own.

#include "bindings.h"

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

} // namespace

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

} // namespace gr::qec::bindings
