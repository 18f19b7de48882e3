// Binds the stress tests and the timing loops behind `gr-qec soak` and `gr-qec bench`. None of this
// is public.

#include "block_class.h"

#include "stress/flowgraph_soak.h"
#include "stress/ring_bench.h"
#include "stress/ring_soak.h"
#include "stress/soak/soak.h"
#include "stress/stream_bench.h"

#include <pybind11/numpy.h>

namespace gr::qec::bindings {
namespace {

/// Converts a report to the keys that `gr-qec soak --json` prints.
py::dict to_dict(const stress::soak_report& report) {
    const auto memory = [](const stress::memory_use& use) {
        return py::dict("host_bytes"_a = use.host_bytes, "device_bytes"_a = use.device_bytes);
    };
    return py::dict("seconds"_a = report.seconds, "long_graph_items"_a = report.long_graph_items,
                    "short_graphs"_a = report.short_graphs,
                    "short_graph_items"_a = report.short_graph_items,
                    "max_start_seconds"_a = report.max_start_seconds,
                    "max_stop_seconds"_a = report.max_stop_seconds,
                    "early_memory"_a = memory(report.early), "late_memory"_a = memory(report.late));
}

/// Runs the soak of the stream path without the GIL, and returns its report. `on_progress` gets the
/// report so far at intervals, and may end the soak by raising an exception.
py::dict soak(double seconds, size_t chain, size_t branches, uint64_t seed, double stall_seconds,
              const std::string& device, size_t ring_bytes, const py::function& on_progress) {
    stress::soak_report report;
    {
        const py::gil_scoped_release release;
        report = stress::soak({seconds, chain, branches, seed, stall_seconds, {device, ring_bytes}},
                              [&](const stress::soak_report& so_far) {
                                  const py::gil_scoped_acquire acquire;
                                  on_progress(to_dict(so_far));
                              });
    }
    return to_dict(report);
}

/// Runs the soak of a shared ring without the GIL, and returns its report. `on_progress` is called
/// as in soak().
py::dict soak_ring(uint64_t num_calls, double seconds, uint64_t seed, double stall_seconds,
                   const std::string& device, const py::function& on_progress) {
    const auto describe = [](const stress::ring_soak_report& report) {
        return py::dict("seconds"_a = report.seconds, "calls"_a = report.num_calls,
                        "bad_frames"_a = report.num_bad_frames, "host_calls"_a = report.host.calls,
                        "device_calls"_a = report.device.calls);
    };
    return describe(without_gil([&] {
        return stress::soak_ring({num_calls, seconds, seed, stall_seconds, device},
                                 [&](const stress::ring_soak_report& so_far) {
                                     const py::gil_scoped_acquire acquire;
                                     on_progress(describe(so_far));
                                 });
    }));
}

/// Binds one run of `qec.soak`.
void bind_flowgraph_soak(py::module_& module) {
    using stress::soak_run;
    py::class_<soak_run, std::shared_ptr<soak_run>>(module, "soak_run")
        .def(py::init([](std::optional<uint64_t> seed, size_t max_ring_bytes,
                         const std::vector<py::bytes>& reference_items) {
                 return std::make_shared<soak_run>(stress::run_settings{
                     seed, max_ring_bytes, {reference_items.begin(), reference_items.end()}});
             }),
             "seed"_a, "max_ring_bytes"_a, "reference_items"_a)
        .def("item_counts", &soak_run::item_counts)
        .def("is_full", &soak_run::is_full)
        .def("has_shrunk_rings", &soak_run::has_shrunk_rings)
        .def("first_broken_rule",
             [](const soak_run& self) -> std::optional<std::pair<std::string, std::string>> {
                 if (const auto broken = self.first_broken_rule())
                     return std::pair(broken->alias, broken->description);
                 return std::nullopt;
             })
        .def("finish", [](soak_run& self) {
            std::vector<std::tuple<std::string, std::string, int, size_t, py::bytes>> edges;
            for (const stress::recorded_edge& edge : without_gil([&] { return self.finish(); }))
                edges.emplace_back(
                    edge.alias, edge.name, edge.port, edge.item_bytes,
                    py::bytes(reinterpret_cast<const char*>(edge.items.data()), edge.items.size()));
            return edges;
        });
    module.def("has_unread_input", &stress::has_unread_input, "alias"_a);
    module.def(
        "set_soak_run",
        [](const std::optional<std::shared_ptr<soak_run>>& run) {
            stream::set_observer(run.value_or(nullptr));
        },
        "run"_a);
    module.def("is_soaking", [] { return stream::current_observer() != nullptr; });
}

void bind_ring_stress(py::module_& module) {
    module.def("soak_ring", &soak_ring, "num_calls"_a, "seconds"_a, "seed"_a, "stall_seconds"_a,
               "device"_a, "on_progress"_a);
    py::class_<stress::round_trips>(module, "round_trips")
        .def_readonly("counted", &stress::round_trips::counters)
        .def_property_readonly("seconds", [](const stress::round_trips& timed) {
            return py::array_t<float>(std::ssize(timed.seconds), timed.seconds.data());
        });
    module.def(
        "time_echoes",
        [](const std::string& ring, bool is_host_dispatcher, const std::string& mode,
           const std::string& device, double seconds) {
            return stress::time_echoes({ring, is_host_dispatcher, mode, device}, seconds);
        },
        releases_gil(), "ring"_a, "is_host_dispatcher"_a, "mode"_a, "device"_a, "seconds"_a);
    module.def("time_bare_memory", &stress::time_bare_memory, releases_gil(), "device"_a,
               "has_slot"_a, "seconds"_a);
    module.def("time_bare_udp", &stress::time_bare_udp, releases_gil(), "seconds"_a);
    module.def(
        "pass_messages",
        [](const std::string& device, uint64_t count, uint64_t max_in_flight) {
            const stress::ping_pong_result passed =
                stress::pass_messages(device, count, max_in_flight);
            return std::pair(passed.seconds, passed.num_pushed_back);
        },
        releases_gil(), "device"_a, "count"_a, "max_in_flight"_a);
}

} // namespace

void bind_stress(py::module_& module) {
    bind_flowgraph_soak(module);
    bind_ring_stress(module);
    module.def("soak", &soak, "seconds"_a, "chain"_a, "branches"_a, "seed"_a, "stall_seconds"_a,
               "device"_a, "ring_bytes"_a, "on_progress"_a);
    module.def("idle_source", &stress::make_idle_source, "itemsize"_a);
    module.def("idle_sink", &stress::make_idle_sink, "itemsize"_a);
    module.def("time_bare_transfers", &stress::time_bare_transfers, releases_gil(), "device"_a,
               "is_upload"_a, "num_bytes"_a, "count"_a);
    module.def("time_bare_chain", &stress::time_bare_chain, releases_gil(), "device"_a, "length"_a,
               "num_bytes"_a, "count"_a);
    module.def("flowgraph_latencies", &stress::flowgraph_latencies, releases_gil(), "device"_a,
               "length"_a, "period"_a, "count"_a);
    module.def("bare_latencies", &stress::bare_latencies, releases_gil(), "device"_a, "length"_a,
               "period"_a, "count"_a);
}

} // namespace gr::qec::bindings
