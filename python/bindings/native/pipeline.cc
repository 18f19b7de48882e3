// Binds the sources of shots, and the pipeline that decodes and counts them. Only `error_counts` is
// public.

#include "native.h"

#include "gpu/placement.h"
#include "pipeline/shot_pipeline.h"

namespace gr::qec::bindings {
namespace {

using pipeline::input_file;
using pipeline::shot_pipeline;
using pipeline::shot_source;

void bind_counts(py::module_& module) {
    py::class_<error_counts>(module, "error_counts",
                             "A snapshot of what a qec.error_counter has counted.")
        .def_readonly("shots", &error_counts::shots, "The number of all shots.")
        .def_readonly("mistakes", &error_counts::mistakes,
                      "The number of shots that were solved, but with a wrong prediction.")
        .def_readonly("gave_up", &error_counts::gave_up,
                      "The number of shots that the decoder gave up on (status 1).")
        .def_readonly("unexplained", &error_counts::unexplained,
                      "The number of shots that no set of errors explains (status 2).")
        .def_property_readonly("failures", &error_counts::failures,
                               "The sum of mistakes, gave_up and unexplained.")
        .def_property_readonly("failure_rate", &error_counts::failure_rate,
                               "The number of failures divided by the number of shots.")
        .def("interval", &error_counts::interval, "confidence"_a = 0.95, doc(R"(
            Returns the bounds of the exact (Clopper-Pearson) confidence interval of the failure
            rate.

            Args:
                confidence: The confidence level, between 0 and 1.
        )"))
        .def("__repr__", [](const error_counts& counts) {
            return py::str("error_counts(shots={}, mistakes={}, gave_up={}, unexplained={})")
                .format(counts.shots, counts.mistakes, counts.gave_up, counts.unexplained);
        });

    module.def(
        "interval",
        [](uint64_t failures, uint64_t shots) {
            return error_counts{.shots = shots, .mistakes = failures}.interval();
        },
        "failures"_a, "shots"_a);
    py::class_<pipeline::shot_totals>(module, "shot_totals", "What a pipeline has counted.")
        .def_readonly("kept", &pipeline::shot_totals::kept)
        .def_readonly("num_discarded", &pipeline::shot_totals::num_discarded)
        .def(
            "gap_bins",
            [](const pipeline::shot_totals& self) {
                std::vector<std::tuple<double, uint64_t, uint64_t>> rows;
                for (const auto& [right, wrong] : self.by_gap)
                    rows.emplace_back(static_cast<double>(rows.size()) * pipeline::gap_bin_width,
                                      right, wrong);
                return rows;
            },
            "Returns (least gap, right shots, wrong shots) for each bin.");
}

void bind_input_file(py::module_& module) {
    py::class_<input_file, std::shared_ptr<input_file>>(module, "input_file", "A file of shots.")
        .def(py::init([](const path_like& file, size_t num_bits, const std::string& format,
                         const std::string& kind, size_t num_appended,
                         std::optional<uint64_t> max_shots) {
                 return std::make_shared<input_file>(file.value, num_bits, format, kind,
                                                     num_appended, max_shots.value_or(UINT64_MAX));
             }),
             "path"_a, "num_bits"_a, "format"_a, "kind"_a, "num_appended"_a, "max_shots"_a)
        .def("subsample",
             [](const input_file& self) {
                 const std::vector<uint8_t> shots = self.subsample();
                 return py::bytes(reinterpret_cast<const char*>(shots.data()), shots.size());
             })
        .def("count_shots_within", &input_file::count_shots_within, "seconds"_a, releases_gil());
}

/// Reads the next detectors of a source into the rows of an array, and returns their number.
/// Ctrl-C ends a wait on a pipe.
size_t read_detectors(pipeline::host_reader& reader,
                      py::array_t<uint8_t, py::array::c_style> rows) {
    const auto [detector_bytes, truth_bytes] = reader.shot_sizes();
    const size_t max_shots = static_cast<size_t>(rows.size()) / detector_bytes;
    uint8_t* detectors = rows.mutable_data();
    const py::gil_scoped_release release;
    std::vector<uint8_t> truth(max_shots * truth_bytes);
    return reader.read({detectors, truth.data()}, max_shots, [] {
        check_signals();
        return false;
    });
}

void bind_sources(py::module_& module) {
    py::class_<shot_source, std::shared_ptr<shot_source>>(module, "shot_source",
                                                          "Where a pipeline's shots come from.")
        .def_property_readonly("has_truth",
                               [](const shot_source& self) { return self.shot_sizes.second != 0; });
    py::class_<pipeline::sampler, shot_source, std::shared_ptr<pipeline::sampler>>(
        module, "sampler", "A source of random shots.")
        .def("select_shots", &pipeline::sampler::select_shots, "seed"_a, "first_shot"_a,
             "num_shots"_a, releases_gil());
    module.def("event_source", &pipeline::event_source, "events"_a);
    module.def(
        "measurement_source",
        [](const circuit& source, const std::shared_ptr<input_file>& measurements,
           const std::optional<std::shared_ptr<input_file>>& sweep) {
            return interruptibly([=] {
                return pipeline::measurement_source(source, measurements, sweep.value_or(nullptr));
            });
        },
        "circuit"_a, "measurements"_a, "sweep"_a = py::none());
    module.def(
        "native_sampler",
        [](const model& source) {
            return interruptibly([=] { return pipeline::native_sampler(source); });
        },
        "model"_a);
    module.def("stim_sampler", &pipeline::stim_circuit_sampler, "circuit"_a);
    py::class_<pipeline::host_reader>(module, "host_reader", "Reads a source into arrays.")
        .def(py::init([](const std::shared_ptr<shot_source>& source, const std::string& device,
                         size_t capacity) {
                 return without_gil([&] {
                     return std::make_unique<pipeline::host_reader>(
                         source, *gpu::open_members(device).front(), capacity);
                 });
             }),
             "source"_a, "device"_a, "capacity"_a)
        .def("read_detectors", &read_detectors, "rows"_a.noconvert());
}

std::vector<uint8_t> mask_of(const std::optional<py::bytes>& mask) {
    const std::string bytes = mask.value_or(py::bytes());
    return {bytes.begin(), bytes.end()};
}

void bind_shot_pipeline(py::module_& module) {
    py::class_<pipeline::postselection>(module, "postselection", "Which shots are discarded.")
        .def(py::init([](const std::optional<py::bytes>& detectors,
                         const std::optional<py::bytes>& observables, std::optional<double> min_gap,
                         bool has_histogram) {
                 return pipeline::postselection{mask_of(detectors), mask_of(observables), min_gap,
                                                has_histogram};
             }),
             "detectors"_a, "observables"_a, "min_gap"_a, "has_histogram"_a);
    py::class_<shot_pipeline>(module, "pipeline", "Decodes, writes and counts a source's shots.")
        .def(py::init([](const std::shared_ptr<shot_source>& source, const model& assumed,
                         const std::string& name, const py::dict& parameters,
                         const std::string& device, const std::vector<std::string>& outputs,
                         const std::optional<pipeline::postselection>& rules,
                         const std::optional<std::shared_ptr<input_file>>& truth_file,
                         std::optional<size_t> max_batch_shots) {
                 const pipeline::pipeline_options options{
                     .decoder = name,
                     .parameters = to_parameters(parameters),
                     .placement = device,
                     .outputs = outputs,
                     .rules = rules.value_or(pipeline::postselection{}),
                     .truth_file = truth_file.value_or(nullptr),
                     .max_batch_shots = max_batch_shots.value_or(SIZE_MAX)};
                 return interruptibly(
                     [=] { return std::make_unique<shot_pipeline>(source, assumed, options); });
             }),
             "source"_a, "model"_a, "name"_a, "parameters"_a, "device"_a, "outputs"_a,
             py::kw_only(), "postselection"_a = py::none(), "truth_file"_a = py::none(),
             "max_batch_shots"_a = py::none())
        .def_property_readonly("name",
                               [](const shot_pipeline& self) { return self.decoder().kind().name; })
        .def_property_readonly("device",
                               [](const shot_pipeline& self) { return self.decoder().placement(); })
        .def_property_readonly("method",
                               [](const shot_pipeline& self) { return self.decoder().method(); })
        .def_property_readonly(
            "num_sent_to_cpu",
            [](const shot_pipeline& self) { return self.decoder().num_sent_to_cpu(); })
        .def_property_readonly("warnings", &shot_pipeline::warnings)
        .def(
            "write_to",
            [](shot_pipeline& self, const std::string& output, const path_like& file,
               const std::string& format) { self.write_to(output, file.value, format); },
            "output"_a, "path"_a, "format"_a, releases_gil())
        .def(
            "run",
            [](shot_pipeline& self, const py::function& tick) {
                const py::gil_scoped_release release;
                self.run([&] {
                    check_signals();
                    const py::gil_scoped_acquire acquire;
                    tick();
                });
            },
            "tick"_a)
        .def_property_readonly("num_held", &shot_pipeline::num_held)
        .def("totals", &shot_pipeline::totals);
}

} // namespace

void bind_pipeline(py::module_& module) {
    bind_counts(module);
    bind_input_file(module);
    bind_sources(module);
    bind_shot_pipeline(module);
}

} // namespace gr::qec::bindings
