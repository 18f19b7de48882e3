// Binds the learner of priors, on which `qec.learn_priors` and `gr-qec learn` are built.

#include "bindings.h"

#include "model/learn/prior_learner.h"

#include <pybind11/numpy.h>

namespace gr::qec::bindings {

void bind_learning(py::module_& module) {
    py::class_<prior_learner>(module, "prior_learner", "Counts shots, and learns priors from them.")
        .def(py::init<const model&>(), "priors"_a, releases_gil())
        .def(
            "add",
            [](prior_learner& self, const py::array_t<uint8_t, py::array::c_style>& shots) {
                const std::span bytes(shots.data(), static_cast<size_t>(shots.size()));
                const py::gil_scoped_release release;
                self.add(bytes);
            },
            "shots"_a)
        .def("num_shots", &prior_learner::num_shots)
        .def(
            "learned_model",
            [](const prior_learner& self) { return restore_model(self.learned()); }, releases_gil())
        .def(
            "learned_error_lines",
            [](const prior_learner& self) { return error_lines(self.learned()); }, releases_gil())
        .def("observed_rates", &prior_learner::observed_rates)
        .def("expected_rates", &prior_learner::expected_rates)
        .def(
            "missing_correlations",
            [](const prior_learner& self) {
                std::vector<std::tuple<uint32_t, uint32_t, double>> pairs;
                for (const missing_correlation& pair : self.missing_correlations())
                    pairs.emplace_back(pair.first, pair.second, pair.probability);
                return pairs;
            },
            releases_gil());
}

} // namespace gr::qec::bindings
