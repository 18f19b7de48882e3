// Decoders without a flowgraph, for the package's own use.

#include "block_class.h"

#include "decode/compose/error_output.h"
#include "decode/run/array_decoder.h"
#include "decode/run/baseline.h"
#include "util/background.h"

#include <gnuradio/qec/blocks/error_counter.h>
#include <pybind11/numpy.h>

namespace gr::qec::bindings {
namespace {

py::list describe_decoders() {
    py::list decoders;
    for (const decode::factory* kind : decode::factories()) {
        py::list parameters;
        for (const decode::parameter_spec& spec : kind->parameters)
            parameters.append(py::dict("name"_a = spec.name, "default"_a = spec.default_value,
                                       "choices"_a = spec.choices, "help"_a = spec.help));
        decoders.append(py::dict("name"_a = kind->name, "summary"_a = kind->summary,
                                 "parameters"_a = parameters,
                                 "counts_iterations"_a = kind->counts_iterations,
                                 "never_gives_up"_a = kind->never_gives_up));
    }
    return decoders;
}

py::tuple run_bare(const model& source, const std::string& name, const py::dict& parameters,
                   const std::string& device, const py::array_t<uint8_t, py::array::c_style>& shots,
                   size_t num_copies) {
    const parameter_map converted = to_parameters(parameters);
    const std::span<const uint8_t> bytes(shots.data(), shots.size());
    decode::bare_result result;
    {
        const py::gil_scoped_release release;
        result = decode::run_bare(source, name, converted, device, bytes, num_copies);
    }
    const auto as_array = [](const std::vector<uint8_t>& values) {
        return py::array_t<uint8_t>(std::ssize(values), values.data());
    };
    return py::make_tuple(result.seconds, as_array(result.observables), as_array(result.status));
}

template <class T>
T* pointer_at(uintptr_t address) {
    return reinterpret_cast<T*>(address); // NOLINT(performance-no-int-to-ptr)
}

void decode_arrays(decode::array_decoder& self, size_t num_shots,
                   const std::array<uintptr_t, 5>& addresses, bool is_on_device) {
    const auto [detectors, observables, status, weight, iterations] = addresses;
    self.decode({num_shots, pointer_at<uint8_t>(detectors), pointer_at<uint8_t>(observables),
                 pointer_at<uint8_t>(status), pointer_at<double>(weight),
                 pointer_at<uint32_t>(iterations)},
                is_on_device, [] {
                    const py::gil_scoped_acquire acquire;
                    if (PyErr_CheckSignals() != 0)
                        throw py::error_already_set();
                });
}

py::tuple shown(const model& source, const std::string& name, const py::dict& parameters) {
    const parameter_map converted = to_parameters(parameters);
    const decode::shown_errors made =
        without_gil([&] { return decode::show_errors(source, name, converted); });
    const error_table& table = made.columns;
    return py::make_tuple(made.model, made.shot_bits, table.detectors, table.observables,
                          table.probabilities, table.certain_detectors, table.certain_observables);
}

} // namespace

void bind_decoding(py::module_& module) {
    using decode::array_decoder;
    py::class_<array_decoder>(module, "array_decoder")
        .def(py::init([](const model& source, const std::string& name, const py::dict& parameters,
                         const std::string& device) {
            const parameter_map converted = to_parameters(parameters);
            return without_gil(
                [&] { return std::make_unique<array_decoder>(source, name, converted, device); });
        }))
        .def("describe",
             [](const array_decoder& self) {
                 const decode::spread& chosen = self.chosen();
                 return std::tuple(chosen.kind().name, chosen.placement(), chosen.method(),
                                   chosen.kind().counts_iterations);
             })
        .def("decode", &decode_arrays, unlocked());
    module.def("show_errors", &shown);
    module.def("decoders", &describe_decoders);
    module.def("decoder_for", [](const model& source, const std::string& name,
                                 const py::dict& parameters, bool is_on_gpu) {
        const parameter_map converted = to_parameters(parameters);
        return without_gil([&] { return decode::choose(name, source, converted, is_on_gpu).name; });
    });
    module.def("await_background", &util::await_background, unlocked());
    module.def("run_bare", &run_bare);
    module.def("interval", [](uint64_t failures, uint64_t shots) {
        return error_counts{.shots = shots, .mistakes = failures}.interval();
    });
}

} // namespace gr::qec::bindings
