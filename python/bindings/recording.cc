// Binds the reader of a server's recordings, for `gr-qec replay` and `gr-qec convert`.

#include "block_class.h"

#include "interruption.h"
#include "recording/files.h"
#include "recording/replay.h"

#include <pybind11/numpy.h>

namespace gr::qec::bindings {
namespace {

using recording::contents;
using plain_dict = std::map<std::string, py::object>;

py::bytes to_bytes(recording::byte_span data) {
    return {reinterpret_cast<const char*>(data.data()), data.size()};
}

/// Returns each field of all calls as an array, in the files' order.
plain_dict columns_of(const contents& self) {
    plain_dict columns;
    const auto add = [&](const char* name, auto member) {
        py::array_t<int64_t> column(static_cast<py::ssize_t>(self.calls.size()));
        std::ranges::transform(self.calls, column.mutable_data(), [&](const auto& call) {
            return static_cast<int64_t>(call.*member);
        });
        columns[name] = column;
    };
    using recording::recorded_call;
    add("time", &recorded_call::time);
    add("ring", &recorded_call::ring);
    add("number", &recorded_call::number);
    add("status", &recorded_call::status);
    add("nanoseconds", &recorded_call::nanoseconds);
    return columns;
}

/// Returns what the recording says of one decoder.
plain_dict decoder_of(const contents& self, uint32_t id) {
    const recording::decoder_record& decoder = self.decoders.at(id);
    constexpr std::array inputs{"detectors", "mapped_measurements", "measurements"};
    return py::dict("description"_a = lenient_str(decoder.description),
                    "input"_a = inputs.at(static_cast<size_t>(decoder.fields.input)),
                    "detectors"_a = decoder.fields.num_detectors,
                    "observables"_a = decoder.fields.num_observables)
        .cast<plain_dict>();
}

/// Replays a recording against a server without the GIL, and returns the result as a dictionary.
plain_dict replay_of(const contents& self, std::map<uint32_t, std::string> endpoints,
                     bool is_flat_out, double timeout) {
    const recording::replay_result result = without_gil([&] {
        return recording::replay(self, {std::move(endpoints), is_flat_out, timeout, check_signals});
    });
    py::list differences;
    for (const auto& [decoder, recorded, status, answer] : result.differences)
        differences.append(py::dict("decoder"_a = decoder, "call"_a = recorded->number,
                                    "recorded_status"_a = recorded->status, "status"_a = status,
                                    "recorded_result"_a = to_bytes(recorded->result).attr("hex")(),
                                    "result"_a = to_bytes(answer).attr("hex")()));
    return py::dict("compared"_a = result.num_compared, "different"_a = result.num_different,
                    "differences"_a = differences, "seconds"_a = result.seconds,
                    "latencies"_a =
                        py::array_t<float>(std::ssize(result.latencies), result.latencies.data()))
        .cast<plain_dict>();
}

} // namespace

void bind_recording(py::module_& module) {
    using recording::recorded_shots;
    py::class_<recorded_shots>(module, "recorded_shots", "The whole shots of one recorded decoder.")
        .def_readonly("num_unused_enqueues", &recorded_shots::num_unused_enqueues)
        .def("counts_by_length", [](const recorded_shots& self) {
            std::map<size_t, size_t> counts;
            for (const auto& [length, shots] : self.by_length)
                counts[length] = shots.num_shots;
            return counts;
        });

    py::class_<contents>(module, "recording", "The files of one run of a server's --record.")
        .def(py::init())
        .def(
            "read",
            [](contents& self, const path_like& file) {
                without_gil([&] { recording::read_file(self, file.value); });
            },
            "path"_a)
        .def_readonly("warnings", &contents::warnings)
        .def_readonly("num_dropped", &contents::num_dropped)
        .def("num_reloads", &contents::num_reloads)
        .def("columns", &columns_of)
        .def("decoder", &decoder_of, "id"_a)
        .def("calls_by_decoder", &contents::num_calls_by_decoder)
        .def("shots", &recording::shots_of, "id"_a, releases_gil())
        .def(
            "write_shots",
            [](const contents& self, uint32_t id, const recorded_shots& shots, size_t length,
               bool as_detectors, const path_like& file, const std::string& format) {
                const recording::decoder_record& decoder = self.decoders.at(id);
                const recording::packed_shots& bits = shots.by_length.at(length);
                without_gil([&] {
                    if (as_detectors && !decoder.detectors.empty())
                        recording::write_shots(recording::detection_events_of(bits, decoder),
                                               decoder.detectors.size(), true, file.value, format);
                    else
                        recording::write_shots(bits, length, as_detectors, file.value, format);
                });
            },
            "id"_a, "shots"_a, "length"_a, "as_detectors"_a, "path"_a, "format"_a)
        .def("replay", &replay_of, "endpoints"_a, "flat_out"_a, "timeout"_a);
}

} // namespace gr::qec::bindings
