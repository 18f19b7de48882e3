// Binds `qec.circuit` and `qec.model`, from which the other blocks take their sizes and error
// models.

#include "native.h"

#include "model/dem/firing_rates.h"
#include "model/dem/other_priors.h"
#include "model/dem/saved_model.h"
#include "model/sample/circuit_noise.h"

#include <pybind11/numpy.h>

namespace gr::qec::bindings {
namespace {

template <class T>
py::array_t<T> to_array(const std::vector<T>& values) {
    return py::array_t<T>(std::ssize(values), values.data());
}

template <class T>
std::vector<T> to_vector(const py::handle& values) {
    const auto array = values.cast<py::array_t<T, py::array::c_style | py::array::forcecast>>();
    return {array.data(), array.data() + array.size()};
}

/// Returns what a model's pickle holds. Stored pickles must keep loading, so keys are only added.
py::dict state_of(const model& self) {
    if (const std::optional<circuit> source = self.circuit())
        return py::dict("circuit"_a = *source);
    const saved_model saved = save_model(self);
    return py::dict(
        "num_detectors"_a = saved.num_detectors, "num_observables"_a = saved.num_observables,
        "is_matrix"_a = saved.is_matrix, "probabilities"_a = to_array(saved.probabilities),
        "starts"_a = to_array(saved.targets.starts), "targets"_a = to_array(saved.targets.entries),
        "round_sizes"_a = saved.round_sizes);
}

/// Makes a model again from the dictionary that its pickle holds.
model model_from_state(const py::dict& state) {
    if (state.contains("circuit"))
        return model::from_circuit(state["circuit"].cast<circuit>());
    return restore_model(
        {state["num_detectors"].cast<size_t>(),
         state["num_observables"].cast<size_t>(),
         state["is_matrix"].cast<bool>(),
         to_vector<double>(state["probabilities"]),
         {to_vector<uint32_t>(state["starts"]), to_vector<uint32_t>(state["targets"])},
         state["round_sizes"].cast<std::vector<size_t>>()});
}

/// Returns the arguments with which pickle makes an object again. pybind11's own support crashes
/// with the protocols 0 and 1, and this works with all.
py::tuple reduced(const py::object& self) {
    return py::make_tuple(py::module_::import("copyreg").attr("__newobj__"),
                          py::make_tuple(py::type::of(self)), self.attr("__getstate__")());
}

} // namespace

void bind_model(py::module_& module) {
    const builtin_circuit_options defaults;

    py::class_<circuit>(module, "circuit", doc(R"(
            An immutable Stim circuit. Make one with from_file(), from_text() or builtin().

            Examples:
                >>> import gr_qec as qec
                >>> circuit = qec.circuit.builtin("surface", distance=3, p=0.001)
                >>> circuit.num_detectors, circuit.num_observables
                (24, 1)
        )"))
        .def_static(
            "from_file",
            [](const path_like& file) {
                return interruptibly([=] { return circuit::from_file(file.value); });
            },
            "path"_a, doc(R"(
            Reads a circuit in Stim's format.

            Args:
                path: The file. "-" is standard input.

            Raises:
                ValueError: The file cannot be read, or is not a circuit.
        )"))
        .def_static("from_text", &circuit::from_text, "text"_a, releases_gil(), doc(R"(
            Parses a circuit in Stim's format.

            Args:
                text: The circuit, such as str(stim_circuit).

            Raises:
                ValueError: The text is not a circuit.
        )"))
        .def_static(
            "builtin",
            [](const std::string& code, unsigned distance, unsigned rounds, double p,
               const std::string& basis, const std::string& noise) {
                return interruptibly([=] {
                    return circuit::builtin(code, {distance, rounds, p, basis, noise});
                });
            },
            "code"_a, py::kw_only(), "distance"_a = defaults.distance, "rounds"_a = defaults.rounds,
            "p"_a = defaults.p, "basis"_a = defaults.basis, "noise"_a = defaults.noise, doc(R"(
            Makes the circuit of a memory experiment.

            Args:
                code: "surface", "repetition" or "color" for Stim's circuits, or "bb72", "bb144"
                    (the gross code) or "bb288" for a bivariate-bicycle code.
                distance: The code distance. 0 means the code's own if that is fixed, and otherwise
                    5.
                rounds: The number of syndrome rounds. 0 means as many as the distance.
                p: The strength of the noise.
                basis: The basis of the memory, "Z" or "X". The repetition and colour codes take
                    only "Z".
                noise: "uniform", in which each kind of error has the probability p, or "si1000",
                    in which a CZ gate's has.
        )"))
        .def_property_readonly("num_measurements", &circuit::num_measurements,
                               "The number of measurement results in a shot.")
        .def_property_readonly("num_sweep_bits", &circuit::num_sweep_bits,
                               "The number of sweep bits that configure a shot.")
        .def_property_readonly("num_detectors", &circuit::num_detectors,
                               "The number of detectors in a shot.")
        .def_property_readonly("num_observables", &circuit::num_observables,
                               "The number of logical observables.")
        .def("round_sizes", &circuit::round_sizes, releases_gil(),
             "Returns the number of measurements before each group of detectors.")
        .def("text", &circuit::text, "Returns the circuit in Stim's format.")
        .def(py::pickle(&exact_text,
                        [](const std::string& text) { return circuit::from_text(text); }))
        .def("__reduce__", &reduced);

    py::class_<model>(module, "model", doc(R"(
            An immutable detector error model: independent errors, each with its probability and the
            detectors and observables that it flips. Make one with a from_ method.

            Examples:
                >>> import gr_qec as qec
                >>> model = qec.model.from_dem_text("error(0.1) D0 L0\nerror(0.2) D0 D1")
                >>> model.num_detectors, model.num_observables, model.num_errors
                (2, 1, 2)
        )"))
        .def_static(
            "from_dem_file",
            [](const path_like& file) {
                return interruptibly([=] { return model::from_dem_file(file.value); });
            },
            "path"_a, doc(R"(
            Reads a detector error model in Stim's format.

            Args:
                path: The file. "-" is standard input.

            Raises:
                ValueError: The file cannot be read, or is not a detector error model.
        )"))
        .def_static(
            "from_dem_text",
            [](const std::string& text) {
                return interruptibly([=] { return model::from_dem_text(text); });
            },
            "text"_a, doc(R"(
            Parses a detector error model in Stim's format.

            Args:
                text: The model, such as str(stim_model).

            Raises:
                ValueError: The text is not a detector error model.
        )"))
        .def_static(
            "from_circuit",
            [](const py::object& source) { return model::from_circuit(to_circuit(source)); },
            "circuit"_a, doc(R"(
            Makes a circuit's error model, decomposed for matching where Stim can do that.

            Args:
                circuit: A qec.circuit or a stim.Circuit. The model keeps it as its `circuit`.
        )"))
        .def_static(
            "from_matrices",
            [](const index_rows& checks, const index_rows& observables,
               const array_like<std::vector<double>>& probabilities) {
                return model::from_matrices(checks.value, observables.value, probabilities.value);
            },
            "checks"_a, "observables"_a, "probabilities"_a, releases_gil(), doc(R"(
            Makes a model from sparse matrices. Errors keep their indices, and none are merged.

            Args:
                checks: For each detector, the indices of the errors that flip it.
                observables: For each observable, the indices of the errors that flip it.
                probabilities: The probability of each error.
        )"))
        .def(
            "one_basis",
            [](const model& self, const std::string& basis) {
                return interruptibly([=] { return self.one_basis(basis); });
            },
            "basis"_a, doc(R"(
            Returns the smaller model that has only the detectors of one basis. This model must have
            been made from a circuit, and the result has none.

            Args:
                basis: "X" or "Z".
        )"))
        .def_property_readonly("num_detectors", &model::num_detectors,
                               "The number of detectors in a shot.")
        .def_property_readonly("num_observables", &model::num_observables,
                               "The number of logical observables.")
        .def_property_readonly("detector_bytes", &model::detector_bytes,
                               "The size of a stream item that holds one shot's packed detectors.")
        .def_property_readonly(
            "observable_bytes", &model::observable_bytes,
            "The size of a stream item that holds one shot's packed observables.")
        .def_property_readonly(
            "num_errors",
            [](const model& self) { return interruptibly([=] { return self.num_errors(); }); },
            "The number of error mechanisms.")
        .def("round_sizes", &model::round_sizes, releases_gil(),
             "Returns the number of detectors in each round, or [] if the model has no rounds.")
        .def(
            "text", [](const model& self) { return interruptibly([=] { return self.text(); }); },
            "Returns the model in Stim's format, with its errors undecomposed.")
        .def(
            "written_priors",
            [](const model& self) { return interruptibly([=] { return written_priors(self); }); },
            "Returns the probability of each error as written, in the order that set_priors takes.")
        .def_property_readonly("circuit", &model::circuit,
                               "The circuit that the model was made from, or None.")
        .def(py::pickle(&state_of, &model_from_state))
        .def("__reduce__", &reduced)
        // GRC shows this on each block that names a model.
        .def("__str__",
             [](const model& self) { return std::to_string(self.num_detectors()) + " detectors"; });

    // The rest is private to the Python package.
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
    module.def("has_disjoint_channels", &has_disjoint_channels, "circuit"_a);
    module.def("is_from_matrices", &is_from_matrices, "model"_a);
}

} // namespace gr::qec::bindings
