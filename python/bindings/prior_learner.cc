// Binds the block that learns priors from a stream.

#include "block_class.h"
#include "interruption.h"

#include <gnuradio/qec/blocks/prior_learner.h>

namespace gr::qec::bindings {

void bind_prior_learner(py::module_& module) {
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

} // namespace gr::qec::bindings
