// Binds served decoding: the block that serves a decoder on a ring, and the block and the plain
// client that call one. The client is wrapped so that it is thread-safe and can be interrupted.

#include "block_class.h"

#include "interruption.h"
#include "service/requests.h"
#include "util/bits.h"

#include <gnuradio/qec/blocks/decoder_handler.h>
#include <gnuradio/qec/blocks/remote_decoder.h>
#include <gnuradio/qec/service/decoder_client.h>
#include <pybind11/numpy.h>

#include <unistd.h>

#include <mutex>

namespace gr::qec::bindings {
namespace {

using rows = std::vector<std::vector<uint32_t>>;
using endpoint_like = hinted<py::object, "typing.Union[str, int]">;
using endpoints_by_id = hinted<py::dict, "dict[int, typing.Any]">;
using keyword_dict = hinted<py::dict, "dict[str, typing.Any]">;

/// Converts an endpoint to text, since a port may be given as a number.
std::string to_endpoint(const py::handle& endpoint) { return py::str(endpoint); }

/// Converts a matrix to the column indices of each row's ones. It may be given as such lists, as a
/// SciPy or NumPy matrix, or as None.
std::optional<rows> to_rows(const py::object& matrix) {
    if (matrix.is_none())
        return std::nullopt;
    if (py::isinstance<py::list>(matrix) || py::isinstance<py::tuple>(matrix))
        return matrix.cast<rows>();
    const py::tuple converted = py::module_::import("gr_qec._sparse").attr("rows_of")(matrix);
    return converted[0].cast<rows>();
}

/// Packs a row of 0s and 1s as Stim's b8. Throws a ValueError for any other shape or value.
std::vector<uint8_t> pack_round(const py::array_t<double, py::array::forcecast>& bits) {
    if (bits.ndim() != 1)
        throw py::value_error("a round must be one row of bits");
    std::vector<uint8_t> bytes(util::packed_bytes(bits.size()));
    for (py::ssize_t at = 0; at < bits.size(); ++at) {
        if (bits.at(at) == 1)
            util::flip_bit(bytes.data(), at);
        else if (bits.at(at) != 0)
            throw py::value_error("a round may hold only 0 and 1: unpack its bits");
    }
    return bytes;
}

/// Unpacks the first `count` bits into a row of 0s and 1s.
py::array_t<uint8_t> unpack_result(const std::vector<uint8_t>& bytes, size_t count) {
    py::array_t<uint8_t> bits(static_cast<py::ssize_t>(count));
    for (size_t at = 0; at < count; ++at)
        bits.mutable_at(at) = util::get_bit(bytes.data(), at);
    return bits;
}

/// The minimum time between two checks for signals during a wait. A check takes the GIL, which may
/// delay the reply.
constexpr std::chrono::milliseconds signal_period{50};

/// A `decoder_client` that Python threads may share. While it waits, other threads run and signals
/// such as Ctrl-C are handled.
class guarded_client {
public:
    guarded_client(const std::string& endpoint, decoder_client_options options)
        : d_client(endpoint, with_signal_checks(std::move(options))) {}

    /// Returns `call(client)`, with the client locked and the GIL released. Throws what a signal
    /// handler raises meanwhile. Throws std::runtime_error if the caller is a signal handler that
    /// has interrupted this client, since that would deadlock.
    template <class Call>
    auto use(Call call) {
        if (d_is_in_signal_handler && is_main_thread())
            throw std::runtime_error(
                "a signal handler cannot use a client that it has interrupted");
        const py::gil_scoped_release release;
        std::unique_lock lock(d_mutex, std::defer_lock);
        while (!lock.try_lock_for(signal_period))
            run_signal_handlers();
        d_last_signal_check = clock::now();
        return call(d_client);
    }

private:
    using clock = std::chrono::steady_clock;

    static bool is_main_thread() { return gettid() == getpid(); }

    /// Returns the options with a callback that handles signals during long waits.
    decoder_client_options with_signal_checks(decoder_client_options options) {
        options.while_waiting = [this] {
            if (clock::now() - d_last_signal_check < signal_period)
                return;
            run_signal_handlers();
            d_last_signal_check = clock::now();
        };
        return options;
    }

    /// Runs Python's pending signal handlers if this is the main thread, and throws what they
    /// raise.
    void run_signal_handlers() {
        if (!is_main_thread())
            return;
        const py::gil_scoped_acquire acquire;
        d_is_in_signal_handler = true;
        const bool has_raised = PyErr_CheckSignals() != 0;
        d_is_in_signal_handler = false;
        if (has_raised)
            throw py::error_already_set();
    }

    decoder_client d_client;
    std::timed_mutex d_mutex;
    clock::time_point d_last_signal_check;
    /// Whether the main thread is inside run_signal_handlers(). The GIL guards this field.
    bool d_is_in_signal_handler = false;
};

void bind_client(py::module_& module) {
    static const py::handle error_class =
        py::exception<call_error>(module, "call_error", PyExc_RuntimeError).release();
    error_class.attr("__doc__") = doc(R"(
            A served decoder answered a call with a status other than 0.

            Attributes:
                status: The status of the reply.
        )");
    // Each instance sets its own status. This default declares the attribute for the type stub.
    error_class.attr("status") = 0;
    py::register_exception_translator([](std::exception_ptr thrown) {
        try {
            std::rethrow_exception(std::move(thrown));
        } catch (const call_error& error) {
            const py::object raised = error_class(error.what());
            raised.attr("status") = error.status;
            PyErr_SetObject(error_class.ptr(), raised.ptr());
        }
    });

    py::class_<guarded_client>(module, "decoder_client", doc(R"(
            A client that calls the decoders of a decoding server, without a flowgraph.

            enqueue() and reset() do not wait for their replies. If one of them fails, that
            decoder's next get_corrections() raises the error. Threads may share a client.

            Examples:
                >>> from gnuradio import gr, qec
                >>> handler = qec.decoder_handler(qec.model.from_dem_text("error(0.1) D0 L0"))
                >>> ring, dispatcher = qec.ring_transport("shm"), qec.host_dispatcher()
                >>> server = gr.top_block()
                >>> server.msg_connect(ring, "ring", dispatcher, "ring")
                >>> server.msg_connect(dispatcher, "calls", handler, "calls")
                >>> server.start()
                >>> client = qec.decoder_client(ring.endpoint())
                >>> client.enqueue(0, [1])
                >>> client.get_corrections(0, 1)
                array([1], dtype=uint8)
                >>> server.stop()
                >>> qec.wait(server)
        )"))
        .def(py::init([](const endpoint_like& endpoint, const endpoints_by_id& endpoints,
                         double timeout) {
                 decoder_client_options options{.timeout = timeout};
                 for (const auto& [decoder, decoder_endpoint] : endpoints.value)
                     options.endpoints[decoder.cast<uint32_t>()] = to_endpoint(decoder_endpoint);
                 return std::make_unique<guarded_client>(to_endpoint(endpoint.value), options);
             }),
             "endpoint"_a, py::kw_only(), "endpoints"_a = py::dict(),
             "timeout"_a = decoder_client_options().timeout, doc(R"(
            Args:
                endpoint: A port on this host, "HOST:PORT", or the endpoint line of a udp or shm
                    transport.
                endpoints: The endpoints of the decoders that have a ring of their own, by decoder
                    id.
                timeout: The seconds without a reply after which a call raises an error.
        )"))
        .def(
            "enqueue",
            [](guarded_client& self, uint32_t decoder,
               const array_like<py::array_t<double, py::array::forcecast>>& bits,
               uint32_t mapping) {
                const std::vector<uint8_t> bytes = pack_round(bits.value);
                const size_t count = bits.value.size();
                self.use([&](decoder_client& client) {
                    client.enqueue(decoder, bytes, count, mapping);
                });
            },
            "decoder"_a, "bits"_a, py::kw_only(), "mapping"_a = 0, doc(R"(
            Sends the next bits of a shot. Bits that do not fit one slot go as several calls.

            Args:
                decoder: The decoder's id in the server.
                bits: A row of 0s and 1s, not packed: measurements or detectors, whichever the
                    decoder takes.
                mapping: The id of a row of the server's syndrome_mapping, such as the final one
                    that ends a shot. Of several calls, only the last names it.
        )"))
        .def(
            "reset",
            [](guarded_client& self, uint32_t decoder) {
                self.use([&](decoder_client& client) { client.reset(decoder); });
            },
            "decoder"_a, doc(R"(
            Makes a decoder forget its enqueued bits, its corrections and any failure.

            Args:
                decoder: The decoder's id in the server.
        )"))
        .def(
            "get_corrections",
            [](guarded_client& self, uint32_t decoder, size_t count, bool reset) {
                const std::vector<uint8_t> bytes = self.use([&](decoder_client& client) {
                    return client.get_corrections(decoder, count, reset);
                });
                return unpack_result(bytes, count);
            },
            "decoder"_a, "num_observables"_a, py::kw_only(), "reset"_a = true, doc(R"(
            Waits for a decoder's corrections, and returns them as a row of 0s and 1s.

            Args:
                decoder: The decoder's id in the server.
                num_observables: The number of observables in the decoder's model.
                reset: Whether to reset the decoder afterwards.

            Raises:
                call_error: This call, or an earlier enqueue() or reset(), got a status other than
                    0.
        )"))
        .def(
            "get_corrections_with_gap",
            [](guarded_client& self, uint32_t decoder, size_t count, bool reset) {
                const auto [bytes, gap] = self.use([&](decoder_client& client) {
                    return client.get_corrections_with_gap(decoder, count, reset);
                });
                return std::pair(unpack_result(bytes, count), gap);
            },
            "decoder"_a, "num_observables"_a, py::kw_only(), "reset"_a = true, doc(R"(
            Returns what get_corrections() does, and the smallest complementary gap of the shots in
            it, in nats. The decoder must have been configured with `gap`.

            Args:
                decoder: The decoder's id in the server.
                num_observables: The number of observables in the decoder's model.
                reset: Whether to reset the decoder afterwards.

            Raises:
                call_error: This call, or an earlier enqueue() or reset(), got a status other than
                    0.
        )"))
        .def(
            "get_logical_measurements",
            [](guarded_client& self, uint32_t decoder, size_t first, size_t count, bool reset) {
                const auto bytes = self.use([&](decoder_client& client) {
                    return client.get_logical_measurements(decoder, first, count, reset);
                });
                return bytes ? std::optional(unpack_result(*bytes, count)) : std::nullopt;
            },
            "decoder"_a, "first"_a, "count"_a, py::kw_only(), "reset"_a = false, doc(R"(
            Returns raw readouts with their corrections applied, as a row of 0s and 1s, or None if
            one of them has not been released yet.

            Args:
                decoder: The decoder's id in the server.
                first: The index of the first observable.
                count: The number of observables.
                reset: Whether to reset the decoder afterwards. The call then succeeds only at the
                    end of a shot.

            Raises:
                call_error: This call, or an earlier enqueue() or reset(), got a status other than
                    0 and 4.
        )"));
}

void bind_handler(py::module_& module) {
    py::class_<decoder_counts>(module, "decoder_counts",
                               "A snapshot of what a served decoder has done in this run.")
        .def_readonly("decodes", &decoder_counts::decodes,
                      "The number of times that the decoder has run.")
        .def_readonly("enqueues", &decoder_counts::enqueues,
                      "The number of calls to enqueue_syndromes.")
        .def_readonly("gets", &decoder_counts::gets,
                      "The number of gets, of corrections or of logical measurements.")
        .def_readonly("resets", &decoder_counts::resets, "The number of calls to reset_decoder.")
        .def_readonly("errors", &decoder_counts::errors, doc(R"(
            The number of calls with a status other than 0 and 4, and of enqueues that made the
            decoder fail.
        )"))
        .def_readonly("most_backlog", &decoder_counts::most_backlog,
                      "With windows, the maximum number of rounds that have waited to be decoded.")
        .def_readonly("overruns", &decoder_counts::overruns,
                      "With windows, how often an enqueue waited because the backlog was too long.")
        .def("__repr__", [](const decoder_counts& self) {
            return py::str("decoder_counts(decodes={}, enqueues={}, gets={}, resets={}, errors={})")
                .format(self.decodes, self.enqueues, self.gets, self.resets, self.errors);
        });

    using text = const std::string&;
    const decoder_handler_options defaults;
    block_class<decoder_handler>(module, "decoder_handler", doc(R"(
            A block that serves enqueue_syndromes, get_corrections and reset_decoder for one
            decoder.

            Connect dispatchers to its message input "calls". Its ring also accepts calls for the
            flowgraph's other decoders. qec.decoder_client has an example.
        )"))
        .def(py::init([](const py::object& given, text name, uint32_t id, text dispatch,
                         bool scheduler, text device, const py::object& matrix,
                         bool takes_detectors, bool fail_on_give_up, bool check_counter,
                         const std::optional<keyword_dict>& windows, bool gap,
                         const py::kwargs& parameters) {
                 const decoder_handler_options options{
                     id,
                     name,
                     to_parameters(parameters),
                     dispatch,
                     scheduler,
                     device,
                     to_rows(matrix),
                     takes_detectors,
                     fail_on_give_up,
                     check_counter,
                     windows ? std::optional(to_parameters(windows->value)) : std::nullopt,
                     gap};
                 const model source = to_model(given);
                 return interruptibly([=] { return decoder_handler::make(source, options); });
             }),
             "model"_a, "name"_a = defaults.name, py::kw_only(), "decoder_id"_a = 0,
             "dispatch"_a = defaults.dispatch, "scheduler"_a = false, device_argument(),
             "detector_matrix"_a = py::none(), "takes_detectors"_a = false,
             "fail_on_give_up"_a = false, "check_counter"_a = false, "windows"_a = py::none(),
             "gap"_a = false, doc(R"(
            Args:
                model: The error model to decode with. {model_forms} Clients
                    enqueue the measurements of its circuit if it has one, and otherwise detectors.
                name: A decoder that `gr-qec info` lists, "auto" or "sliding_window".
                decoder_id: The id by which clients name the decoder. It must be unique in the
                    flowgraph.
                dispatch: "host" for a host dispatcher, "device_graph" for a device dispatcher, or
                    "shared" for one of each on the same ring.
                scheduler: With "device_graph", whether to decode in a CUDA graph that the
                    dispatcher launches, and not in the dispatcher's kernel.
                {device}
                detector_matrix: If given, clients enqueue raw bits, and each row lists the bits
                    whose parity is one detector. It may also be a SciPy or NumPy matrix.
                takes_detectors: Whether clients enqueue detectors even if the model has a circuit.
                fail_on_give_up: Whether a shot that is not solved makes the get fail with status 3.
                check_counter: Whether an enqueue whose counter does not follow the last gets status
                    6.
                windows: If given, rounds are decoded in parallel windows as they arrive. The keys
                    are endless, step, buffer, round_sizes, max_backlog, threads and
                    partial_corrections.
                gap: Whether the decoder finds each shot's gap, for get_corrections_with_gap.
                **parameters: The decoder's parameters, which `gr-qec info` lists.
        )"))
        .def("counts", &decoder_handler::counts,
             "Returns the counts of this run. It may be called while the flowgraph runs.");
}

} // namespace

void bind_service(py::module_& module) {
    bind_client(module);
    bind_handler(module);
    module.def("status_meaning", &service::describe_status, "status"_a);
    block_class<remote_decoder>(module, "remote_decoder", doc(R"(
            A block that has a served decoder decode each shot: it sends a reset, an enqueue for
            each round, and a get.

            Outputs: the corrections, an int32 status, and the float64 seconds from when the shot's
            last round was due until the answer came. If the status output is not connected, a
            status other than 0 ends the flowgraph with an error.
        )"))
        .def("set_round_rate", &remote_decoder::set_round_rate, "round_rate"_a,
             "Changes round_rate, even during a run. So does the message port of that name.")
        .def(py::init([](size_t num_bits, size_t num_observables, uint32_t id,
                         const int_sequence<size_t>& round_bits, double round_rate, bool lockstep,
                         const endpoint_like& endpoint, double timeout, uint32_t final_mapping,
                         bool logical, const int_sequence<size_t>& ask_after) {
                 return remote_decoder::make(num_bits, num_observables,
                                             {id, round_bits.value, round_rate, lockstep,
                                              to_endpoint(endpoint.value), timeout, final_mapping,
                                              logical, ask_after.value});
             }),
             "num_bits"_a, "num_observables"_a, py::kw_only(), "decoder_id"_a = 0,
             "round_bits"_a = py::tuple(), "round_rate"_a = 0.0, "lockstep"_a = false,
             "endpoint"_a = "", "timeout"_a = remote_decoder_options().timeout,
             "final_mapping"_a = 0, "logical"_a = false, "ask_after"_a = py::tuple(), doc(R"(
            Args:
                num_bits: The number of bits in a shot.
                num_observables: The number of bits in a correction.
                decoder_id: The decoder's id in the server.
                round_bits: The number of bits in each round. By default a shot is one round.
                round_rate: The rounds to send per second. 0 sends them as fast as the ring accepts
                    them.
                lockstep: Whether each round waits until all earlier calls are answered.
                endpoint: The server's endpoint, as qec.decoder_client takes it. If it is empty,
                    connect the message output "ring" to a qec.ring_transport.
                timeout: The seconds without a reply after which the flowgraph ends with an error.
                final_mapping: The id of the mapping that a shot's last enqueue names.
                logical: Whether to get logical measurements, and not corrections.
                ask_after: Rising numbers of rounds, after each of which the block also asks in
                    mid-shot. The fourth output has a byte for each such time and each observable:
                    its bit, or 2 if that was not ready.
        )"));
}

} // namespace gr::qec::bindings
