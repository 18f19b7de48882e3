// Binds the learner on which `learn_priors` and `gr-qec learn` are built.

#include "native.h"

#include "gpu/placement.h"
#include "model/learn/batch_learner.h"

namespace gr::qec::bindings {

void bind_batch_learner(py::module_& module) {
    py::class_<batch_learner>(module, "batch_learner", "Counts shots, and learns priors from them.")
        .def(py::init([](const model& priors, const std::string& device, bool searches_pairs) {
                 return without_gil([&] {
                     return std::make_unique<batch_learner>(
                         priors, *gpu::open_members(device).front(), searches_pairs);
                 });
             }),
             "priors"_a, "device"_a, "searches_pairs"_a = true)
        .def(
            "add",
            [](batch_learner& self, const py::array_t<uint8_t, py::array::c_style>& shots) {
                const std::span bytes(shots.data(), static_cast<size_t>(shots.size()));
                const py::gil_scoped_release release;
                self.add(bytes);
            },
            "shots"_a)
        .def("num_shots", &batch_learner::num_shots)
        .def(
            "learned_model",
            [](const batch_learner& self) { return restore_model(self.learned()); }, releases_gil())
        .def(
            "learned_error_lines",
            [](const batch_learner& self) { return error_lines(self.learned()); }, releases_gil())
        .def(
            "observed_rates",
            [](const batch_learner& self) {
                return self.estimator().observed_rates(self.moments());
            },
            releases_gil())
        .def("expected_rates",
             [](const batch_learner& self) { return self.estimator().expected_rates(); })
        .def(
            "missing_correlations",
            [](const batch_learner& self) {
                std::vector<std::tuple<uint32_t, uint32_t, double>> pairs;
                for (const missing_correlation& pair :
                     self.estimator().missing_correlations(self.moments()))
                    pairs.emplace_back(pair.first, pair.second, pair.probability);
                return pairs;
            },
            releases_gil());
}

} // namespace gr::qec::bindings
