// Binds the block that learns priors from a stream, and the learner on which `qec.learn_priors` and
// `gr-qec learn` are built.

#include "block_class.h"
#include "interruption.h"

#include "gpu/placement.h"
#include "model/learn/batch_learner.h"

#include <gnuradio/qec/blocks/prior_learner.h>
#include <pybind11/numpy.h>

namespace gr::qec::bindings {
namespace {

void bind_learner_block(py::module_& module) {
    const prior_learner_options defaults;
    gpu_class<prior_learner>(module, "prior_learner", doc(R"(
            A sink that learns the probabilities of a model's errors from detection events, and
            follows their drift.

            Its message output "priors" goes to a decoder's port of that name. Each message is a PDU
            with a float64 for each of the model's errors as written.

            Examples:
                >>> from gnuradio import gr, qec
                >>> actual = qec.model.from_dem_text("error(0.2) D0 L0")
                >>> learner = qec.prior_learner(qec.model.from_dem_text("error(0.1) D0 L0"))
                >>> flowgraph = gr.top_block()
                >>> flowgraph.connect(qec.model_sampler(actual, num_shots=200_000), learner)
                >>> qec.run(flowgraph)
                >>> round(learner.priors()[0], 1)
                0.2
        )"))
        .def(py::init([](const py::object& given, uint64_t update_shots, uint64_t forgetting_shots,
                         const std::string& device, size_t ring_bytes) {
                 const prior_learner_options options{
                     update_shots, forgetting_shots, {device, ring_bytes}};
                 const model source = to_model(given);
                 return interruptibly([=] { return prior_learner::make(source, options); });
             }),
             "model"_a, py::kw_only(), "update_shots"_a = defaults.update_shots,
             "forgetting_shots"_a = defaults.forgetting_shots, device_argument(), ring_argument(),
             doc(R"(
            Args:
                model: The errors, and the priors to lean on. {model_forms}
                update_shots: The block sends new priors after every this many shots.
                forgetting_shots: A shot's weight falls by a factor of e over this many later
                    shots. With 0, nothing is forgotten.
                {device}
                {ring_bytes}
        )"))
        .def("priors", &prior_learner::priors,
             "Returns the probabilities that were sent last, or the model's if none have been.");
}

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

} // namespace

void bind_learning(py::module_& module) {
    bind_learner_block(module);
    bind_batch_learner(module);
}

} // namespace gr::qec::bindings
