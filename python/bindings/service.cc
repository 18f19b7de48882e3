#include "block_class.h"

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

/// A port may be a number.
std::string endpoint_of(const py::handle& given) { return py::str(given); }

std::optional<rows> rows_of(const py::object& matrix) {
    if (matrix.is_none())
        return std::nullopt;
    if (py::isinstance<py::list>(matrix) || py::isinstance<py::tuple>(matrix))
        return matrix.cast<rows>();
    const py::tuple converted = py::module_::import("gnuradio.qec._sparse").attr("rows_of")(matrix);
    return converted[0].cast<rows>();
}

std::vector<uint8_t> packed(const py::array_t<double, py::array::forcecast>& bits) {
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

/// Taking the GIL may delay a reply, so a wait looks for signals no more often than this.
constexpr std::chrono::milliseconds signal_period{50};

/// Python threads may share one, and others run while it waits.
class guarded_client {
public:
    guarded_client(const std::string& endpoint, decoder_client_options options)
        : d_client(endpoint, heeding_signals(std::move(options))) {}

    template <class Call>
    auto use(Call call) {
        if (d_is_in_handlers && is_main_thread())
            throw std::runtime_error(
                "a signal handler cannot use a client that it has interrupted");
        const py::gil_scoped_release release;
        std::unique_lock lock(d_mutex, std::defer_lock);
        while (!lock.try_lock_for(signal_period))
            run_signal_handlers();
        d_last_look = clock::now();
        return call(d_client);
    }

private:
    using clock = std::chrono::steady_clock;

    static bool is_main_thread() { return gettid() == getpid(); }

    decoder_client_options heeding_signals(decoder_client_options options) {
        options.while_waiting = [this] {
            if (clock::now() - d_last_look < signal_period)
                return;
            run_signal_handlers();
            d_last_look = clock::now();
        };
        return options;
    }

    /// Throws what they raise.
    void run_signal_handlers() {
        if (!is_main_thread())
            return;
        const py::gil_scoped_acquire acquire;
        d_is_in_handlers = true;
        const bool has_raised = PyErr_CheckSignals() != 0;
        d_is_in_handlers = false;
        if (has_raised)
            throw py::error_already_set();
    }

    decoder_client d_client;
    std::timed_mutex d_mutex;
    clock::time_point d_last_look;
    /// Guarded by the GIL.
    bool d_is_in_handlers = false;
};

void bind_client(py::module_& module) {
    static const py::handle error_class =
        py::exception<call_error>(module, "call_error", PyExc_RuntimeError).release();
    py::register_exception_translator([](std::exception_ptr thrown) {
        try {
            std::rethrow_exception(std::move(thrown));
        } catch (const call_error& error) {
            const py::object raised = error_class(error.what());
            raised.attr("status") = error.status;
            PyErr_SetObject(error_class.ptr(), raised.ptr());
        }
    });

    py::class_<guarded_client>(module, "decoder_client", "Calls a decoding server's decoders.")
        .def(py::init([](const py::object& endpoint, const py::dict& endpoints, double timeout) {
                 decoder_client_options options{.timeout = timeout};
                 for (const auto& [decoder, own] : endpoints)
                     options.endpoints[decoder.cast<uint32_t>()] = endpoint_of(own);
                 return std::make_unique<guarded_client>(endpoint_of(endpoint), options);
             }),
             "endpoint"_a, py::kw_only(), "endpoints"_a = py::dict(),
             "timeout"_a = decoder_client_options().timeout)
        .def(
            "enqueue",
            [](guarded_client& self, uint32_t decoder,
               const py::array_t<double, py::array::forcecast>& bits) {
                const std::vector<uint8_t> bytes = packed(bits);
                const size_t count = bits.size();
                self.use([&](decoder_client& client) { client.enqueue(decoder, bytes, count); });
            },
            "decoder"_a, "bits"_a, "Sends a row of 0s and 1s.")
        .def(
            "reset",
            [](guarded_client& self, uint32_t decoder) {
                self.use([&](decoder_client& client) { client.reset(decoder); });
            },
            "decoder"_a)
        .def(
            "get_corrections",
            [](guarded_client& self, uint32_t decoder, size_t count, bool reset) {
                const std::vector<uint8_t> bytes = self.use([&](decoder_client& client) {
                    return client.get_corrections(decoder, count, reset);
                });
                py::array_t<uint8_t> bits(static_cast<py::ssize_t>(count));
                for (size_t at = 0; at < count; ++at)
                    bits.mutable_at(at) = util::get_bit(bytes.data(), at);
                return bits;
            },
            "decoder"_a, "num_observables"_a, py::kw_only(), "reset"_a = true,
            "Returns a row of 0s and 1s.");
}

void bind_handler(py::module_& module) {
    py::class_<decoder_counts>(module, "decoder_counts", "What a served decoder has done.")
        .def_readonly("decodes", &decoder_counts::decodes)
        .def_readonly("enqueues", &decoder_counts::enqueues)
        .def_readonly("gets", &decoder_counts::gets)
        .def_readonly("resets", &decoder_counts::resets)
        .def_readonly("errors", &decoder_counts::errors)
        .def_readonly("most_backlog", &decoder_counts::most_backlog)
        .def_readonly("overruns", &decoder_counts::overruns)
        .def("__repr__", [](const decoder_counts& of) {
            return py::str("decoder_counts(decodes={}, enqueues={}, gets={}, resets={}, errors={})")
                .format(of.decodes, of.enqueues, of.gets, of.resets, of.errors);
        });

    using text = const std::string&;
    const decoder_handler_options defaults;
    block_class<decoder_handler>(module, "decoder_handler",
                                 "Serves a decoder. Further keywords are its parameters.")
        .def(py::init([](const model& source, text name, uint32_t id, text dispatch, bool scheduler,
                         text device, const py::object& matrix, bool takes_detectors,
                         bool fail_on_give_up, bool check_counter,
                         const std::optional<py::dict>& windows, const py::kwargs& parameters) {
                 const decoder_handler_options options{
                     id,
                     name,
                     to_parameters(parameters),
                     dispatch,
                     scheduler,
                     device,
                     rows_of(matrix),
                     takes_detectors,
                     fail_on_give_up,
                     check_counter,
                     windows ? std::optional(to_parameters(*windows)) : std::nullopt};
                 return without_gil([&] { return decoder_handler::make(source, options); });
             }),
             "model"_a, "name"_a = defaults.name, py::kw_only(), "decoder_id"_a = 0,
             "dispatch"_a = defaults.dispatch, "scheduler"_a = false, device_argument(),
             "detector_matrix"_a = py::none(), "takes_detectors"_a = false,
             "fail_on_give_up"_a = false, "check_counter"_a = false, "windows"_a = py::none())
        .def("counts", &decoder_handler::counts);
}

} // namespace

void bind_service(py::module_& module) {
    bind_client(module);
    bind_handler(module);
    module.def("status_meaning", &service::meaning_of);
    block_class<remote_decoder>(module, "remote_decoder", "Has a served decoder decode each shot.")
        .def(py::init([](size_t num_bits, size_t num_observables, uint32_t id,
                         const std::vector<size_t>& round_bits, double round_rate, bool lockstep,
                         const py::object& endpoint, double timeout) {
                 return remote_decoder::make(
                     num_bits, num_observables,
                     {id, round_bits, round_rate, lockstep, endpoint_of(endpoint), timeout});
             }),
             "num_bits"_a, "num_observables"_a, py::kw_only(), "decoder_id"_a = 0,
             "round_bits"_a = py::tuple(), "round_rate"_a = 0.0, "lockstep"_a = false,
             "endpoint"_a = "", "timeout"_a = remote_decoder_options().timeout);
}

} // namespace gr::qec::bindings
