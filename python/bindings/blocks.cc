#include "block_class.h"

#include <gnuradio/qec/blocks/circuit_sampler.h>
#include <gnuradio/qec/blocks/decoder.h>
#include <gnuradio/qec/blocks/detection_events.h>
#include <gnuradio/qec/blocks/error_counter.h>
#include <gnuradio/qec/blocks/model_sampler.h>
#include <gnuradio/qec/blocks/round_sampler.h>
#include <gnuradio/qec/blocks/shot_file_sink.h>
#include <gnuradio/qec/blocks/shot_file_source.h>
#include <gnuradio/qec/blocks/window_decoder.h>

namespace gr::qec::bindings {
namespace {

using std::string;
using std::filesystem::path;

void bind_files(py::module_& module) {
    const shot_file_source_options source;
    block_class<shot_file_source>(module, "shot_file_source", "Reads shots from a file or a pipe.")
        .def(py::init([](const path& file, size_t num_bits, const string& format,
                         const string& kind, size_t appended, uint64_t num_shots, bool repeat) {
                 return shot_file_source::make(file, num_bits,
                                               {format, kind, appended, num_shots, repeat});
             }),
             "path"_a, "num_bits"_a, py::kw_only(), "format"_a = source.format,
             "kind"_a = source.kind, "appended_observables"_a = source.appended_observables,
             "num_shots"_a = source.num_shots, "repeat"_a = source.repeat)
        .def("count_shots", &shot_file_source::count_shots, unlocked(),
             "Once the flowgraph has ended: reads what is left, and counts the file's shots.");

    const shot_file_sink_options sink;
    block_class<shot_file_sink>(module, "shot_file_sink", "Writes shots to a file or a pipe.")
        .def(py::init(
                 [](const path& file, size_t num_bits, const string& format, const string& kind) {
                     return without_gil([&] {
                         return shot_file_sink::make(file, num_bits, {format, kind});
                     });
                 }),
             "path"_a, "num_bits"_a, py::kw_only(), "format"_a = sink.format, "kind"_a = sink.kind);
}

void bind_samplers(py::module_& module) {
    block_class<circuit_sampler>(module, "circuit_sampler",
                                 "Samples a circuit with Stim: detectors and true observables.")
        .def(py::init([](const circuit& source, uint64_t num_shots, std::optional<uint64_t> seed,
                         bool measurements) {
                 return circuit_sampler::make(source, {num_shots, seed, measurements});
             }),
             "circuit"_a, py::kw_only(), "num_shots"_a = 0, "seed"_a = py::none(),
             "measurements"_a = false)
        .def("seed", &circuit_sampler::seed);

    gpu_class<model_sampler>(module, "model_sampler",
                             "Samples an error model on the GPU: detectors and true observables.")
        .def(py::init([](const model& source, uint64_t num_shots, std::optional<uint64_t> seed,
                         const string& device, size_t ring_bytes) {
                 return without_gil([&] {
                     return model_sampler::make(source, {num_shots, seed, {device, ring_bytes}});
                 });
             }),
             "model"_a, py::kw_only(), "num_shots"_a = 0, "seed"_a = py::none(), device_argument(),
             ring_argument())
        .def("seed", &model_sampler::seed);
}

void bind_detection_events(py::module_& module) {
    gpu_class<detection_events>(module, "detection_events",
                                "Turns raw measurements into detection events.")
        .def(py::init([](const circuit& source, const string& device, size_t ring_bytes) {
                 return without_gil([&] {
                     return detection_events::make(source, {{device, ring_bytes}});
                 });
             }),
             "circuit"_a, py::kw_only(), device_argument(), ring_argument())
        .def(py::init([](const std::vector<std::vector<uint32_t>>& matrix, size_t num_measurements,
                         const string& device, size_t ring_bytes) {
                 return detection_events::make(matrix, num_measurements, {{device, ring_bytes}});
             }),
             "matrix"_a, "num_measurements"_a, py::kw_only(), device_argument(), ring_argument())
        .def(py::init([](const py::object& sparse, const string& device, size_t ring_bytes) {
                 const auto [matrix, num_measurements] =
                     py::module_::import("gnuradio.qec._sparse")
                         .attr("rows_of")(sparse)
                         .cast<std::pair<std::vector<std::vector<uint32_t>>, size_t>>();
                 return detection_events::make(matrix, num_measurements, {{device, ring_bytes}});
             }),
             "matrix"_a, py::kw_only(), device_argument(), ring_argument());
}

void bind_decoder(py::module_& module) {
    const decoder_options defaults;
    gpu_class<decoder>(module, "decoder",
                       "Decodes shots. Further keywords are the decoder's parameters.")
        .def(
            py::init([](const model& source, const string& name, const std::vector<string>& outputs,
                        const string& device, size_t ring_bytes, const py::kwargs& parameters) {
                const decoder_options options{
                    name, to_parameters(parameters), outputs, {device, ring_bytes}};
                return without_gil([&] { return decoder::make(source, options); });
            }),
            "model"_a, "name"_a = defaults.name, py::kw_only(), "outputs"_a = defaults.outputs,
            device_argument(), ring_argument())
        .def("decoder_name", &decoder::decoder_name)
        .def("method", &decoder::method)
        .def("shots_by_member", &decoder::shots_by_member)
        .def("shots_sent_to_cpu", &decoder::shots_sent_to_cpu);
}

void bind_rounds(py::module_& module) {
    using sizes = const std::vector<size_t>&;
    gpu_class<round_sampler>(
        module, "round_sampler",
        "Samples an error model a round at a time: detectors and truth so far.")
        .def(py::init([](const model& source, size_t num_patches, uint64_t repeats, bool endless,
                         sizes round_sizes, uint64_t num_shots, std::optional<uint64_t> seed,
                         const string& device, size_t ring_bytes) {
                 const round_sampler_options options{{num_patches, repeats, endless, round_sizes},
                                                     num_shots,
                                                     seed,
                                                     {device, ring_bytes}};
                 return without_gil([&] { return round_sampler::make(source, options); });
             }),
             "model"_a, py::kw_only(), "num_patches"_a = 1, "repeats"_a = 0, "endless"_a = false,
             "round_sizes"_a = py::tuple(), "num_shots"_a = 0, "seed"_a = py::none(),
             device_argument(), ring_argument())
        .def("seed", &round_sampler::seed)
        .def("shot_rounds", &round_sampler::shot_rounds);

    gpu_class<window_decoder>(
        module, "window_decoder",
        "Decodes rounds in windows. Further keywords are the decoder's parameters.")
        .def(py::init([](const model& source, const string& name, size_t num_patches,
                         uint64_t repeats, bool endless, sizes round_sizes, size_t step,
                         size_t buffer, size_t max_backlog, const string& device, size_t ring_bytes,
                         const py::kwargs& parameters) {
                 const window_decoder_options options{name,
                                                      to_parameters(parameters),
                                                      {num_patches, repeats, endless, round_sizes},
                                                      step,
                                                      buffer,
                                                      max_backlog,
                                                      {device, ring_bytes}};
                 return without_gil([&] { return window_decoder::make(source, options); });
             }),
             "model"_a, "name"_a = window_decoder_options().name, py::kw_only(),
             "num_patches"_a = 1, "repeats"_a = 0, "endless"_a = false,
             "round_sizes"_a = py::tuple(), "step"_a = 0, "buffer"_a = 0, "max_backlog"_a = 0,
             device_argument(), ring_argument())
        .def("decoder_name", &window_decoder::decoder_name)
        .def("method", &window_decoder::method)
        .def("shot_rounds", &window_decoder::shot_rounds)
        .def("backlog", &window_decoder::backlog)
        .def("most_backlog", &window_decoder::most_backlog);
}

void bind_counter(py::module_& module) {
    py::class_<error_counts>(module, "error_counts", "What an error counter has seen.")
        .def_readonly("shots", &error_counts::shots)
        .def_readonly("mistakes", &error_counts::mistakes)
        .def_readonly("gave_up", &error_counts::gave_up)
        .def_readonly("unexplained", &error_counts::unexplained)
        .def_property_readonly("failures", &error_counts::failures)
        .def_property_readonly("failure_rate", &error_counts::failure_rate)
        .def("interval", &error_counts::interval, "confidence"_a = 0.95,
             "The exact (Clopper-Pearson) interval of the failure rate.")
        .def("__repr__", [](const error_counts& counts) {
            return py::str("error_counts(shots={}, mistakes={}, gave_up={}, unexplained={})")
                .format(counts.shots, counts.mistakes, counts.gave_up, counts.unexplained);
        });

    const error_counter_options defaults;
    block_class<error_counter>(module, "error_counter",
                               "Counts failures. Inputs: predictions, truth, status.")
        .def(py::init([](size_t num_observables, bool with_truth, bool with_status, bool report) {
                 return error_counter::make(num_observables, {with_truth, with_status, report});
             }),
             "num_observables"_a, py::kw_only(), "with_truth"_a = defaults.with_truth,
             "with_status"_a = defaults.with_status, "report"_a = defaults.report)
        .def("counts", &error_counter::counts);
}

} // namespace

void bind_blocks(py::module_& module) {
    bind_files(module);
    bind_samplers(module);
    bind_detection_events(module);
    bind_decoder(module);
    bind_rounds(module);
    bind_counter(module);
}

} // namespace gr::qec::bindings
