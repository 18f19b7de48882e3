// Binds the blocks of soft readout: the calibrated discriminator, and the block that turns its
// reliabilities into priors.

#include "block_class.h"
#include "interruption.h"

#include <gnuradio/qec/blocks/readout_priors.h>
#include <gnuradio/qec/blocks/soft_discriminator.h>
#include <pybind11/complex.h>

namespace gr::qec::bindings {
namespace {

std::optional<model> to_optional_model(const py::object& given) {
    return given.is_none() ? std::nullopt : std::optional(to_model(given));
}

void bind_soft_discriminator(py::module_& module) {
    using iq_rows = array_like<std::vector<std::vector<gr_complex>>>;
    using qubit_list = int_sequence<uint32_t>;
    gpu_class<soft_discriminator>(module, "soft_discriminator", doc(R"(
            A block that turns a shot's IQ samples into its bit-packed measurements, and says how
            reliable each is. It calibrates itself from measurements of each qubit in known states.

            The optional second output has a byte r for each measurement, whose bit is wrong with
            the probability 1 / (1 + exp(r / 16)). qec.readout_priors takes it.
        )"))
        .def(py::init([](const iq_rows& ground, const iq_rows& excited, size_t num_samples,
                         const std::optional<qubit_list>& qubits, const std::string& device,
                         size_t ring_bytes) {
                 const soft_discriminator_options options{
                     num_samples, qubits.value_or(qubit_list()).value, {device, ring_bytes}};
                 return without_gil([&] {
                     return soft_discriminator::make(ground.value, excited.value, options);
                 });
             }),
             "ground"_a, "excited"_a, py::kw_only(), "num_samples"_a = 1, "qubits"_a = py::none(),
             device_argument(), ring_argument(), doc(R"(
            Args:
                ground: A row for each qubit, with the complex samples of any number of its
                    measurements in the state 0, end to end.
                excited: The same for the state 1.
                num_samples: The number of samples in one measurement: 1 for integrated IQ points.
                qubits: The qubit that each of a shot's measurements reads. With None, each qubit is
                    measured once, in order.
                {device}
                {ring_bytes}
        )"))
        .def("misread_rates", &soft_discriminator::misread_rates, doc(R"(
            Returns, for each qubit, the fraction of its calibration's measurements that are
            misread, as the mean over the two states.
        )"));
}

void bind_readout_priors(py::module_& module) {
    gpu_class<readout_priors>(module, "readout_priors", doc(R"(
            A block that turns the reliabilities from qec.soft_discriminator into each shot's priors.

            A measurement's own probability of being misread replaces the circuit's mean rate, as in
            M(0.01). The output has a float32 for each error of varying(). Give that list to the
            decoder, and connect the output to its second input.

            Examples:
                >>> from gnuradio import qec
                >>> circuit = qec.circuit.from_text("M(0.01) 0 0\nDETECTOR rec[-1]\nDETECTOR rec[-2]")
                >>> qec.readout_priors(circuit).varying()
                [0, 1]
        )"))
        .def(py::init([](const py::object& measured, const py::object& decoded,
                         const std::string& device, size_t ring_bytes) {
                 const circuit source = to_circuit(measured);
                 const readout_priors_options options{to_optional_model(decoded),
                                                      {device, ring_bytes}};
                 return interruptibly([=] { return readout_priors::make(source, options); });
             }),
             "circuit"_a, py::kw_only(), "model"_a = py::none(), device_argument(), ring_argument(),
             doc(R"(
            Args:
                circuit: The noisy qec.circuit or stim.Circuit that was measured.
                model: The decoder's model, if not the circuit's. {model_forms}
                {device}
                {ring_bytes}

            Raises:
                ValueError: The model has no error for the misreading of some measurement.
        )"))
        .def("varying", &readout_priors::varying,
             "Returns the index of each output's error, among the model's errors as written.")
        .def_static(
            "varying_errors",
            [](const py::object& measured, const py::object& decoded) {
                return interruptibly(
                    [source = to_circuit(measured), model = to_optional_model(decoded)] {
                        return readout_priors::varying_errors(source, model);
                    });
            },
            "circuit"_a, py::kw_only(), "model"_a = py::none(),
            "Returns varying() for that circuit and model, without making a block.");
}

} // namespace

void bind_soft_readout(py::module_& module) {
    bind_soft_discriminator(module);
    bind_readout_priors(module);
}

} // namespace gr::qec::bindings
