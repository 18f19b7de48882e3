// Binds the blocks that work on shots: the file source and sink, the samplers, the conversion to
// detection events, the decoders and the error counter.

#include "block_class.h"
#include "interruption.h"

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

/// A `qec.circuit` or a Stim circuit. Other objects are left to a function's later overloads.
class any_circuit : public py::object {
    PYBIND11_OBJECT_DEFAULT(any_circuit, py::object, is_circuit)
};
using circuit_like = hinted<any_circuit, "typing.Any">;

void bind_files(py::module_& module) {
    const shot_file_source_options source;
    block_class<shot_file_source>(module, "shot_file_source", doc(R"(
            A source that reads shots from a file or a pipe.

            Outputs: the bit-packed shots and, optionally, the observables that are appended to
            them.
        )"))
        .def(py::init([](const path_like& file, size_t num_bits, const string& format,
                         const string& kind, size_t appended, uint64_t num_shots, bool repeat) {
                 return shot_file_source::make(file.value, num_bits,
                                               {format, kind, appended, num_shots, repeat});
             }),
             "path"_a, "num_bits"_a, py::kw_only(), "format"_a = source.format,
             "kind"_a = source.kind, "appended_observables"_a = source.appended_observables,
             "num_shots"_a = source.num_shots, "repeat"_a = source.repeat, doc(R"(
            Args:
                path: The file. "-" is standard input.
                num_bits: The number of bits in a shot, without appended observables.
                format: One of Stim's formats: "01", "b8", "r8", "ptb64", "hits" or "dets".
                kind: What the bits are: "detectors", "observables" or "measurements". Only the
                    format "dets" uses it.
                appended_observables: The number of observables that follow each shot's bits.
                num_shots: The maximum number of shots to read. 0 reads all.
                repeat: Whether to start again at the end of the file, which must be a regular one.
        )"))
        .def("count_shots", &shot_file_source::count_shots, releases_gil(), doc(R"(
            Reads the rest of the file, and returns the total number of shots in it. Call it after
            the flowgraph has ended.
        )"));

    const shot_file_sink_options sink;
    block_class<shot_file_sink>(module, "shot_file_sink", doc(R"(
            A sink that writes bit-packed shots to a file or a pipe.

            The file is truncated when the first shot arrives. A later run of the same block appends
            to it.
        )"))
        .def(py::init([](const path_like& file, size_t num_bits, const string& format,
                         const string& kind) {
                 return without_gil([&] {
                     return shot_file_sink::make(file.value, num_bits, {format, kind});
                 });
             }),
             "path"_a, "num_bits"_a, py::kw_only(), "format"_a = sink.format, "kind"_a = sink.kind,
             doc(R"(
            Args:
                path: The file. "-" is standard output.
                num_bits: The number of bits in a shot.
                format: One of Stim's formats: "01", "b8", "r8", "ptb64", "hits" or "dets". With
                    num_bits=8, "digits" writes each item as a number on its own line, which suits
                    statuses. With num_bits=32, "floats" does that for a float32, such as a gap.
                kind: What the bits are: "detectors", "observables" or "measurements". Only the
                    format "dets" uses it.
        )"));
}

void bind_samplers(py::module_& module) {
    block_class<circuit_sampler>(module, "circuit_sampler", doc(R"(
            A source that samples a circuit with Stim, on all CPU cores.

            Outputs: the detectors and, optionally, the true observables.
        )"))
        .def(py::init([](const py::object& source, uint64_t num_shots, std::optional<uint64_t> seed,
                         bool measurements) {
                 return circuit_sampler::make(to_circuit(source), {num_shots, seed, measurements});
             }),
             "circuit"_a, py::kw_only(), "num_shots"_a = 0, "seed"_a = py::none(),
             "measurements"_a = false, doc(R"(
            Args:
                circuit: The qec.circuit or stim.Circuit to sample.
                num_shots: The number of shots after which the block ends. With 0 it never ends.
                seed: The seed of the random numbers. None draws a fresh one, which seed() returns.
                measurements: If true, the only output is the raw measurements, with every sweep bit
                    0.
        )"))
        .def("seed", &circuit_sampler::seed,
             "Returns the seed, which is a random one if none was given.")
        .def(
            "set_circuit",
            [](circuit_sampler& self, const py::object& given) {
                const circuit source = to_circuit(given);
                without_gil([&] { self.set_circuit(source); });
            },
            "circuit"_a,
            "Samples another circuit, with outputs of the same sizes, from the next batch on.");

    gpu_class<model_sampler>(module, "model_sampler", doc(R"(
            A source that samples an error model on the GPU. A seed gives the same shots on every
            device.

            Outputs: the detectors and, optionally, the true observables. qec.decoder has an
            example.
        )"))
        .def(py::init([](const py::object& given, uint64_t num_shots, std::optional<uint64_t> seed,
                         bool exact, const string& device, size_t ring_bytes) {
                 const model source = to_model(given);
                 return interruptibly([=] {
                     return model_sampler::make(source,
                                                {num_shots, seed, {device, ring_bytes}, exact});
                 });
             }),
             "model"_a, py::kw_only(), "num_shots"_a = 0, "seed"_a = py::none(), "exact"_a = false,
             device_argument(), ring_argument(), doc(R"(
            Args:
                model: The error model to sample. {model_forms}
                num_shots: The number of shots after which the block ends. With 0 it never ends.
                seed: The seed of the random numbers. None draws a fresh one, which seed() returns.
                exact: Sample the model's circuit exactly. A model only approximates Pauli channels,
                    ELSE_CORRELATED_ERROR and heralded noise.
                {device}
                {ring_bytes}
        )"))
        .def("seed", &model_sampler::seed,
             "Returns the seed, which is a random one if none was given.")
        .def(
            "set_model",
            [](model_sampler& self, const py::object& given) {
                const model source = to_model(given);
                without_gil([&] { self.set_model(source); });
            },
            "model"_a,
            "Samples another model, with as many detectors and observables, from the next batch "
            "on.")
        .def(
            "set_priors",
            [](model_sampler& self, const array_like<std::vector<double>>& priors) {
                self.set_priors(priors.value);
            },
            "priors"_a, releases_gil(), doc(R"(
            Samples with other probabilities from the next batch on. The message port "priors" does
            the same.

            Args:
                priors: A probability for each of the model's errors as written.
        )"));
}

/// Binds the block's three constructors. pybind11 tries them in order, so the one that accepts any
/// object comes last.
void bind_detection_events(py::module_& module) {
    gpu_class<detection_events>(module, "detection_events", doc(R"(
            A block that turns raw measurements into detection events on the GPU, as `stim m2d`
            does.

            With a circuit, the inputs are the measurements and any sweep bits, and the outputs are
            the detectors and, optionally, the observable flips. With a matrix there is one input
            and one output.
        )"))
        .def(py::init([](const circuit_like& given, const string& device, size_t ring_bytes) {
                 const circuit source = to_circuit(given.value);
                 return interruptibly([=] {
                     return detection_events::make(source, {{device, ring_bytes}});
                 });
             }),
             "circuit"_a, py::kw_only(), device_argument(), ring_argument(), doc(R"(
            Args:
                circuit: The qec.circuit or stim.Circuit that defines the detectors and the
                    observables.
                {device}
                {ring_bytes}
        )"))
        .def(py::init([](const index_rows& matrix, size_t num_measurements, const string& device,
                         size_t ring_bytes) {
                 return detection_events::make(matrix.value, num_measurements,
                                               {{device, ring_bytes}});
             }),
             "matrix"_a, "num_measurements"_a, py::kw_only(), device_argument(), ring_argument(),
             doc(R"(
            Args:
                matrix: For each detector, the indices of the measurements whose parity it is.
                num_measurements: The number of bits in an input item.
                {device}
                {ring_bytes}
        )"))
        .def(py::init([](const py::object& sparse, const string& device, size_t ring_bytes) {
                 const auto [matrix, num_measurements] =
                     py::module_::import("gr_qec._sparse")
                         .attr("rows_of")(sparse)
                         .cast<std::pair<std::vector<std::vector<uint32_t>>, size_t>>();
                 return detection_events::make(matrix, num_measurements, {{device, ring_bytes}});
             }),
             "matrix"_a, py::kw_only(), device_argument(), ring_argument(), doc(R"(
            Args:
                matrix: A SciPy or NumPy matrix of 0s and 1s, with a row for each detector and a
                    column for each measurement.
                {device}
                {ring_bytes}
        )"));
}

void bind_decoder(py::module_& module) {
    const decoder_options defaults;
    gpu_class<decoder>(module, "decoder", doc(R"(
            A block that decodes a stream of shots. To decode arrays without a flowgraph, use
            qec.Decoder.

            Its input is the bit-packed detectors. A shot's result depends on the model, the
            parameters and that shot, never on order or batching.

            Examples:
                >>> from gnuradio import gr, qec
                >>> model = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3))
                >>> sampler = qec.model_sampler(model, num_shots=1000)
                >>> decoder = qec.decoder(model, outputs=["observables", "status"])
                >>> counter = qec.error_counter(model.num_observables)
                >>> flowgraph = gr.top_block()
                >>> flowgraph.connect(sampler, decoder, counter)
                >>> flowgraph.connect((sampler, 1), (counter, 1))
                >>> flowgraph.connect((decoder, 1), (counter, 2))
                >>> qec.run(flowgraph)
                >>> counter.counts().shots
                1000
        )"))
        .def(py::init([](const py::object& given, const string& name,
                         const string_sequence& outputs, const int_sequence<int64_t>& varying,
                         const string& device, size_t ring_bytes, const py::kwargs& parameters) {
                 decoder_options options{
                     name, to_parameters(parameters), outputs.value, {device, ring_bytes}};
                 for (const int64_t error : varying.value) {
                     if (!std::in_range<uint32_t>(error))
                         throw py::value_error("varying names error " + std::to_string(error) +
                                               ", which no model has");
                     options.varying.push_back(error);
                 }
                 const model source = to_model(given);
                 return interruptibly([=] { return decoder::make(source, options); });
             }),
             "model"_a, "name"_a = defaults.name, py::kw_only(), "outputs"_a = defaults.outputs,
             "varying"_a = defaults.varying, device_argument(), ring_argument(), doc(R"(
            Args:
                model: The error model to decode with. {model_forms}
                name: A decoder that `gr-qec info` lists, or "auto" to choose one that suits the
                    model and the device.
                outputs: The output ports, in order, all of which must be connected. "observables"
                    is the predicted flips. "status" is a byte: 0 for solved, 1 if the decoder gave
                    up, and 2 if no set of errors explains the syndrome. "weight" is a float64, the
                    sum of ln((1 - p)/p) over the chosen errors. "iterations" is a uint32, which
                    only belief propagation has. "gap" is a float32, the complementary gap in nats,
                    which matching, belief_matching and ensemble have.
                varying: The errors whose priors differ from shot to shot, by their positions in
                    the model as it was written. If there are any, a second input has a float32 for
                    each, which is its probability in that shot.
                {device}
                {ring_bytes}
                **parameters: The decoder's parameters, which `gr-qec info` lists.

            Raises:
                ValueError: The name, an output or a parameter is wrong, or the decoder cannot take
                    the model.
        )"))
        .def(
            "set_priors",
            [](decoder& self, const array_like<std::vector<double>>& priors) {
                without_gil([&] { self.set_priors(priors.value); });
            },
            "priors"_a, doc(R"(
            Replaces the model's probabilities, for every shot that the block takes from now on.

            The message port "priors" does the same with a PMT f32vector or f64vector, or a PDU.

            Args:
                priors: The probability of each of the model's errors, as they were written.

            Raises:
                ValueError: They are no such list, or the decoder cannot take the model that they
                    give. The block then keeps its priors.
        )"))
        .def("decoder_name", &decoder::decoder_name,
             "Returns the name of the decoder in use, also if 'auto' chose it.")
        .def("method", &decoder::method,
             "Returns a description of the implementation in use, for people to read.")
        .def("shots_by_member", &decoder::shots_by_member,
             "Returns the number of shots that each member of the block's mesh was given.")
        .def("shots_sent_to_cpu", &decoder::shots_sent_to_cpu,
             "Returns the number of shots that a plug-in left to the CPU. Ours leave none.");
}

/// Binds the blocks whose items are rounds and not whole shots.
void bind_round_blocks(py::module_& module) {
    using sizes = const int_sequence<size_t>&;
    gpu_class<round_sampler>(module, "round_sampler", doc(R"(
            A source that samples an error model one round at a time, as qec.window_decoder takes
            it.

            Outputs, for each round and patch: the detectors and, optionally, the observables that
            the shot's errors have flipped so far.
        )"))
        .def(py::init([](const py::object& given, size_t num_patches, uint64_t repeats,
                         bool endless, sizes round_sizes, uint64_t num_shots,
                         std::optional<uint64_t> seed, const string& device, size_t ring_bytes) {
                 const round_sampler_options options{
                     {num_patches, repeats, endless, round_sizes.value},
                     num_shots,
                     seed,
                     {device, ring_bytes}};
                 const model source = to_model(given);
                 return interruptibly([=] { return round_sampler::make(source, options); });
             }),
             "model"_a, py::kw_only(), "num_patches"_a = 1, "repeats"_a = 0, "endless"_a = false,
             "round_sizes"_a = py::tuple(), "num_shots"_a = 0, "seed"_a = py::none(),
             device_argument(), ring_argument(), doc(R"(
            Args:
                model: The error model to sample. {model_forms}
                num_patches: The number of independent copies of the model in each item.
                repeats: How often the circuit's main REPEAT block runs. 0 keeps the circuit's own
                    count.
                endless: Whether that block repeats for ever.
                round_sizes: The number of detectors in each round, or one size for all rounds. It
                    replaces model.round_sizes().
                num_shots: The number of shots of each patch after which the block ends. With 0 it
                    never ends.
                seed: The seed of the random numbers. None draws a fresh one, which seed() returns.
                {device}
                {ring_bytes}
        )"))
        .def("seed", &round_sampler::seed,
             "Returns the seed, which is a random one if none was given.")
        .def(
            "set_model",
            [](round_sampler& self, const py::object& given) {
                const model source = to_model(given);
                without_gil([&] { self.set_model(source); });
            },
            "model"_a,
            "Samples another model, with rounds of the same sizes, from the next batch on.")
        .def("shot_rounds", &round_sampler::shot_rounds,
             "Returns the number of rounds in a shot, or 0 if it is endless.");

    gpu_class<window_decoder>(module, "window_decoder", doc(R"(
            A block that decodes a stream of rounds in parallel windows, in constant memory.

            An input item has one round's detectors for each patch in turn. Each patch starts on a
            byte boundary, and takes as many bytes as the model's widest round.

            Outputs, for each round and patch: the observables that the shot's committed corrections
            have flipped so far and, optionally, the shot's status so far. A shot's last round
            therefore has its prediction.

            Examples:
                >>> from gnuradio import blocks, gr, qec
                >>> circuit = qec.circuit.builtin("surface", distance=3, rounds=50)
                >>> model = qec.model.from_circuit(circuit)
                >>> sampler, decoder = qec.round_sampler(model, num_shots=2), qec.window_decoder(model)
                >>> sink, flowgraph = blocks.vector_sink_b(), gr.top_block()
                >>> flowgraph.connect(sampler, decoder, sink)
                >>> qec.run(flowgraph)
                >>> len(sink.data()) == 2 * decoder.shot_rounds()
                True
        )"))
        .def(py::init([](const py::object& given, const string& name, size_t num_patches,
                         uint64_t repeats, bool endless, sizes round_sizes, size_t step,
                         size_t buffer, size_t max_backlog, const string& device, size_t ring_bytes,
                         const py::kwargs& parameters) {
                 const window_decoder_options options{
                     name,
                     to_parameters(parameters),
                     {num_patches, repeats, endless, round_sizes.value},
                     step,
                     buffer,
                     max_backlog,
                     {device, ring_bytes}};
                 const model source = to_model(given);
                 return interruptibly([=] { return window_decoder::make(source, options); });
             }),
             "model"_a, "name"_a = window_decoder_options().name, py::kw_only(),
             "num_patches"_a = 1, "repeats"_a = 0, "endless"_a = false,
             "round_sizes"_a = py::tuple(), "step"_a = 0, "buffer"_a = 0, "max_backlog"_a = 0,
             device_argument(), ring_argument(), doc(R"(
            Args:
                model: The error model of one patch. {model_forms}
                name: A decoder that `gr-qec info` lists, or "auto" to choose one that suits the
                    model and the device. It decodes each window.
                num_patches: The number of independent copies of the model in each item.
                repeats: How often the circuit's main REPEAT block runs. 0 keeps the circuit's own
                    count.
                endless: Whether that block repeats for ever.
                round_sizes: The number of detectors in each round, or one size for all rounds. It
                    replaces model.round_sizes().
                step: The number of rounds that a window commits. 0 chooses it from the model.
                buffer: The number of further rounds that a window sees on either side. 0 chooses it
                    from the model.
                max_backlog: The block warns when backlog() exceeds this. With 0 it never warns.
                {device}
                {ring_bytes}
                **parameters: The decoder's parameters, which `gr-qec info` lists.
        )"))
        .def("decoder_name", &window_decoder::decoder_name,
             "Returns the name of the windows' decoder, also if 'auto' chose it.")
        .def("method", &window_decoder::method,
             "Returns a description of the implementation in use, for people to read.")
        .def("shot_rounds", &window_decoder::shot_rounds,
             "Returns the number of rounds in a shot, or 0 if it is endless.")
        .def("backlog", &window_decoder::backlog,
             "Returns the number of rounds that have arrived but are not yet committed.")
        .def("most_backlog", &window_decoder::most_backlog,
             "Returns the maximum of backlog() in this run.");
}

void bind_counter(py::module_& module) {
    const error_counter_options defaults;
    block_class<error_counter>(module, "error_counter", doc(R"(
            A sink that counts logical failures. qec.decoder has an example.

            Inputs: the predictions and the true observables, then the status. The optional output
            has a byte for each shot, which is 1 for a failure. The block ends when any input ends.
        )"))
        .def(py::init([](size_t num_observables, bool with_truth, bool with_status, bool report) {
                 return error_counter::make(num_observables, {with_truth, with_status, report});
             }),
             "num_observables"_a, py::kw_only(), "with_truth"_a = defaults.with_truth,
             "with_status"_a = defaults.with_status, "report"_a = defaults.report, doc(R"(
            Args:
                num_observables: The number of bits in a prediction.
                with_truth: Whether the block has the inputs for predictions and true observables.
                with_status: Whether the block has the input for the status.
                report: Whether to log the result at the end.
        )"))
        .def("counts", &error_counter::counts,
             "Returns the counts so far. It may be called while the flowgraph runs.");
}

} // namespace

void bind_blocks(py::module_& module) {
    bind_files(module);
    bind_samplers(module);
    bind_detection_events(module);
    bind_decoder(module);
    bind_round_blocks(module);
    bind_counter(module);
}

} // namespace gr::qec::bindings
