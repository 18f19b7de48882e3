// Binds the decoders' registry and the decoding of arrays, for the package's own use.

#include "native.h"

#include "decode/registry.h"
#include "decode/run/array_decoder.h"
#include "decode/run/baseline.h"
#include "decode/small_jobs.h"
#include "model/dem/other_priors.h"
#include "util/background.h"

namespace gr::qec::bindings {
namespace {

/// The names of the outputs that the decoder offers, in the table's order.
std::vector<std::string_view> outputs_of(const decode::decoder_type& kind) {
    std::vector<std::string_view> names;
    for (const decode::field& row : decode::fields)
        if (!row.is_input() && kind.offers(row))
            names.push_back(row.name);
    return names;
}

/// A dictionary for each decoder. `gr-qec info --json` prints these, so their keys are public.
std::vector<py::dict> describe_decoders() {
    std::vector<py::dict> decoders;
    for (const decode::decoder_type* kind : decode::decoder_types()) {
        py::list parameters;
        for (const decode::parameter_spec& spec : kind->parameters)
            parameters.append(py::dict("name"_a = spec.name, "default"_a = spec.default_value,
                                       "choices"_a = spec.choices, "help"_a = spec.help));
        decoders.emplace_back(
            "name"_a = kind->name, "summary"_a = kind->summary, "parameters"_a = parameters,
            "counts_iterations"_a = kind->offers(decode::field_named("iterations")),
            "never_gives_up"_a = kind->never_gives_up, "outputs"_a = outputs_of(*kind));
    }
    return decoders;
}

/// Binds the table of fields, and the lengths of their rows.
void bind_fields(py::module_& module) {
    using decode::field;
    py::class_<field>(module, "field", "One input or output of a decoder's batch.")
        .def_readonly("name", &field::name)
        .def_property_readonly("is_input", &field::is_input)
        .def_property_readonly("dtype", [](const field& row) { return row.entry.numpy_name; })
        .def_property_readonly("is_bits", [](const field& row) { return row.entry.num_bits == 1; })
        .def_property_readonly("is_scalar",
                               [](const field& row) { return row.length == field::extent::shot; })
        .def_property_readonly("is_large", &field::is_large)
        .def_property_readonly("needs_own_plan", &field::needs_own_plan);
    module.def(
        "fields",
        [] {
            std::vector<const field*> all;
            for (const field& row : decode::fields)
                all.push_back(&row);
            return all;
        },
        py::return_value_policy::reference);
    py::class_<decode::batch_shape>(module, "batch_shape", "The lengths of a batch's rows.")
        .def(py::init<size_t, size_t, size_t>(), "num_detectors"_a, "num_observables"_a,
             "num_errors"_a)
        .def("length_of", &decode::batch_shape::length_of, "field"_a)
        .def("bytes_of",
             py::overload_cast<const field&>(&decode::batch_shape::bytes_of, py::const_),
             "field"_a);
}

/// Decodes arrays that are given by their addresses, and lets Ctrl-C interrupt that.
void decode_arrays(decode::array_decoder& self, size_t num_shots,
                   const std::map<std::string, uintptr_t>& addresses, bool is_on_device,
                   bool is_packed) {
    using form = decode::array_decoder::array_form;
    decode::batch shots{.num_shots = num_shots};
    decode::field_set given;
    for (const auto& [name, address] : addresses) {
        given.add(name);
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        decode::set_array(shots, decode::field_named(name), reinterpret_cast<void*>(address));
    }
    decode::check_offers(self.decoder().kind(), given);
    self.decode(shots,
                is_on_device ? form::device
                : is_packed  ? form::host
                             : form::host_unpacked,
                check_signals);
}

void bind_array_decoder(py::module_& module) {
    using decode::array_decoder;
    py::class_<array_decoder>(module, "array_decoder", "A planned decoder for arrays.")
        .def(py::init([](const model& source, const std::string& name, const py::dict& parameters,
                         const std::string& device, const std::vector<std::string>& outputs) {
                 const parameter_map converted = to_parameters(parameters);
                 return without_gil([&] {
                     return std::make_unique<array_decoder>(source, name, converted, device,
                                                            decode::with_outputs(outputs));
                 });
             }),
             "model"_a, "name"_a, "parameters"_a, "device"_a, "outputs"_a)
        .def_property_readonly("name",
                               [](const array_decoder& self) { return self.decoder().kind().name; })
        .def_property_readonly("device",
                               [](const array_decoder& self) { return self.decoder().placement(); })
        .def_property_readonly("method",
                               [](const array_decoder& self) { return self.decoder().method(); })
        .def_property_readonly(
            "warning",
            [](const array_decoder& self) { return self.decoder().members().front().warning; })
        .def_property_readonly("shape",
                               [](const array_decoder& self) { return self.decoder().shape(); })
        .def("decode", &decode_arrays, "num_shots"_a, "addresses"_a, "is_on_device"_a,
             "is_packed"_a, releases_gil());
}

/// The detectors, the observables and the probability of each error in the output `errors`.
auto describe_errors(const model& source, const std::string& name, const py::dict& parameters) {
    const parameter_map converted = to_parameters(parameters);
    error_table table = interruptibly([=] {
        return decode::columns_of(*decode::choose_decoder(name, source, converted).kind, source,
                                  converted);
    });
    return std::tuple(std::move(table.detectors), std::move(table.observables),
                      std::move(table.probabilities));
}

/// The seconds that the baseline took, and the observables and status of the first copy.
auto time_baseline(const model& source, const std::string& name, const py::dict& parameters,
                   const std::string& device, const py::array_t<uint8_t, py::array::c_style>& shots,
                   size_t num_copies) {
    const parameter_map converted = to_parameters(parameters);
    const std::span<const uint8_t> bytes(shots.data(), shots.size());
    const decode::baseline_result result = without_gil(
        [&] { return decode::run_baseline(source, name, converted, device, bytes, num_copies); });
    const auto as_array = [](const std::vector<uint8_t>& values) {
        return py::array_t<uint8_t>(std::ssize(values), values.data());
    };
    return std::tuple(result.seconds, as_array(result.observables), as_array(result.status));
}

} // namespace

void bind_decoding(py::module_& module) {
    bind_fields(module);
    bind_array_decoder(module);
    module.def("output_errors", &describe_errors, "model"_a, "name"_a, "parameters"_a);
    module.def(
        "check_priors",
        [](const model& source, const std::vector<double>& priors) {
            check_priors(source, priors);
        },
        "model"_a, "priors"_a, releases_gil());
    module.def("with_priors", &with_priors, "model"_a, "priors"_a, releases_gil());
    module.def("with_varying_priors", &with_varying_priors, "model"_a, "varying"_a, releases_gil());
    module.def("decoders", &describe_decoders);
    module.def(
        "decoder_for",
        [](const model& source, const std::string& name, const py::dict& parameters, bool is_on_gpu,
           const std::vector<std::string>& outputs) {
            const parameter_map converted = to_parameters(parameters);
            return interruptibly([=] {
                return decode::choose_decoder(name, source, converted, is_on_gpu,
                                              decode::with_outputs(outputs))
                    .kind->name;
            });
        },
        "model"_a, "name"_a, "parameters"_a, "is_on_gpu"_a,
        "outputs"_a = std::vector<std::string>{"observables"});
    module.def(
        "host_decoder_for_small_job",
        [](const model& source, const std::string& name, const py::dict& parameters,
           const std::vector<std::string>& outputs, uint64_t num_shots) {
            const parameter_map converted = to_parameters(parameters);
            return without_gil([&] {
                return decode::host_decoder_for_small_job(name, source, converted,
                                                          decode::with_outputs(outputs), num_shots);
            });
        },
        "model"_a, "name"_a, "parameters"_a, "outputs"_a, "num_shots"_a);
    module.def("has_background_tasks", &util::has_background_tasks);
    module.def(
        "added_parameters",
        [](const model& source, const std::string& name, const py::dict& parameters,
           const std::vector<std::string>& outputs) {
            const parameter_map given = to_parameters(parameters);
            std::map<std::string, std::string> added;
            for (const auto& [key, value] : interruptibly([=] {
                     return decode::choose_decoder(name, source, given, false,
                                                   decode::with_outputs(outputs))
                         .parameters;
                 }))
                if (!given.contains(key))
                    added[key] = decode::to_text(value);
            return added;
        },
        "model"_a, "name"_a, "parameters"_a, "outputs"_a = std::vector<std::string>{"observables"},
        "The parameters that \"auto\" adds, as text.");
    module.def(
        "former_automatic_decoder",
        [](const model& source, const py::dict& parameters, bool is_on_gpu) {
            const parameter_map converted = to_parameters(parameters);
            return interruptibly([=] {
                return decode::former_automatic_decoder(source, converted, is_on_gpu).name;
            });
        },
        "model"_a, "parameters"_a, "is_on_gpu"_a);
    module.def("await_background", &util::await_background, releases_gil());
    module.def("run_bare", &time_baseline, "model"_a, "name"_a, "parameters"_a, "device"_a,
               "shots"_a, "num_copies"_a);
}

} // namespace gr::qec::bindings
