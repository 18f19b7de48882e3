#include "bindings.h"

#include <gnuradio/qec/model/model.h>

namespace gr::qec::bindings {

void bind_model(py::module_& module) {
    using std::filesystem::path;
    const builtin_circuit_options defaults;

    py::class_<circuit>(module, "circuit", "A Stim circuit.")
        .def_static(
            "from_file", [](const path& file) { return circuit::from_file(file); }, "path"_a,
            unlocked())
        .def_static("from_text", &circuit::from_text, "text"_a, unlocked())
        .def_static(
            "builtin",
            [](const std::string& code, unsigned distance, unsigned rounds, double p,
               const std::string& basis) {
                return circuit::builtin(code, {distance, rounds, p, basis});
            },
            "A memory experiment: surface, repetition, color, bb72, bb144 or bb288.", "code"_a,
            py::kw_only(), "distance"_a = defaults.distance, "rounds"_a = defaults.rounds,
            "p"_a = defaults.p, "basis"_a = defaults.basis, unlocked())
        .def_property_readonly("num_measurements", &circuit::num_measurements)
        .def_property_readonly("num_sweep_bits", &circuit::num_sweep_bits)
        .def_property_readonly("num_detectors", &circuit::num_detectors)
        .def_property_readonly("num_observables", &circuit::num_observables)
        .def("round_sizes", &circuit::round_sizes, "The measurements in each round.", unlocked())
        .def("text", &circuit::text, "The circuit in Stim's format.");

    py::class_<model>(module, "model", "A detector error model.")
        .def_static(
            "from_dem_file", [](const path& file) { return model::from_dem_file(file); }, "path"_a,
            unlocked())
        .def_static("from_dem_text", &model::from_dem_text, "text"_a, unlocked())
        .def_static(
            "from_circuit",
            [](const py::object& given) {
                if (py::isinstance<circuit>(given))
                    return model::from_circuit(given.cast<circuit>());
                if (!py::hasattr(given, "detector_error_model"))
                    throw py::type_error(
                        "from_circuit takes a qec.circuit or a stim.Circuit, not " +
                        std::string(py::str(py::type::of(given))));
                return model::from_circuit(circuit::from_text(py::str(given)));
            },
            "circuit"_a)
        .def_static("from_matrices", &model::from_matrices,
                    "Each row lists the errors that flip a detector, or an observable.", "checks"_a,
                    "observables"_a, "probabilities"_a, unlocked())
        .def("one_basis", &model::one_basis, "The model of the X or Z detectors alone.", "basis"_a,
             unlocked())
        .def_property_readonly("num_detectors", &model::num_detectors)
        .def_property_readonly("num_observables", &model::num_observables)
        .def_property_readonly("detector_bytes", &model::detector_bytes)
        .def_property_readonly("observable_bytes", &model::observable_bytes)
        .def_property_readonly("num_errors", &model::num_errors)
        .def("round_sizes", &model::round_sizes, "The detectors in each round.", unlocked())
        .def("text", &model::text, "Its whole errors in Stim's format.", unlocked())
        .def_property_readonly("circuit", &model::circuit)
        // GRC shows this on each block that names a model.
        .def("__str__",
             [](const model& self) { return std::to_string(self.num_detectors()) + " detectors"; });
}

} // namespace gr::qec::bindings
