#include "bindings.h"

#include "trials/soak.h"
#include "trials/stream_bench.h"

namespace gr::qec::bindings {
namespace {

py::dict to_dict(const trials::soak_report& report) {
    const auto memory = [](const trials::memory_use& use) {
        return py::dict("host_bytes"_a = use.host_bytes, "device_bytes"_a = use.device_bytes);
    };
    return py::dict("seconds"_a = report.seconds, "long_graph_items"_a = report.long_graph_items,
                    "short_graphs"_a = report.short_graphs,
                    "short_graph_items"_a = report.short_graph_items,
                    "early_memory"_a = memory(report.early), "late_memory"_a = memory(report.late));
}

py::dict soak(double seconds, size_t chain, size_t branches, uint64_t seed, double stall_seconds,
              const std::string& device, size_t ring_bytes, const py::function& tick) {
    trials::soak_report report;
    {
        const py::gil_scoped_release release;
        report = trials::soak({seconds, chain, branches, seed, stall_seconds, {device, ring_bytes}},
                              [&](const trials::soak_report& so_far) {
                                  const py::gil_scoped_acquire acquire;
                                  tick(to_dict(so_far));
                              });
    }
    return to_dict(report);
}

} // namespace

void bind_trials(py::module_& module) {
    module.def("soak", &soak);
    module.def("idle_source", &trials::make_idle_source);
    module.def("idle_sink", &trials::make_idle_sink);
    module.def("time_bare_transfers", &trials::time_bare_transfers, unlocked());
    module.def("time_bare_chain", &trials::time_bare_chain, unlocked());
    module.def("flowgraph_latencies", &trials::flowgraph_latencies, unlocked());
    module.def("bare_latencies", &trials::bare_latencies, unlocked());
}

} // namespace gr::qec::bindings
