#include "block_class.h"

#include <gnuradio/qec/blocks/add.h>
#include <gnuradio/qec/blocks/bit_rates.h>
#include <gnuradio/qec/blocks/bitwise_xor.h>
#include <gnuradio/qec/blocks/copy.h>
#include <gnuradio/qec/blocks/deinterleave.h>
#include <gnuradio/qec/blocks/delay.h>
#include <gnuradio/qec/blocks/head.h>
#include <gnuradio/qec/blocks/interleave.h>
#include <gnuradio/qec/blocks/multiply_const.h>
#include <gnuradio/qec/blocks/null_sink.h>
#include <gnuradio/qec/blocks/null_source.h>
#include <gnuradio/qec/blocks/pack_bits.h>
#include <gnuradio/qec/blocks/rate_probe.h>
#include <gnuradio/qec/blocks/readout_discriminator.h>
#include <gnuradio/qec/blocks/readout_simulator.h>
#include <gnuradio/qec/blocks/select_bits.h>
#include <gnuradio/qec/blocks/stream_to_vector.h>
#include <gnuradio/qec/blocks/throttle.h>
#include <gnuradio/qec/blocks/unpack_bits.h>
#include <gnuradio/qec/blocks/vector_to_stream.h>
#include <pybind11/complex.h>
#include <pybind11/numpy.h>

namespace gr::qec::bindings {
namespace {

using std::string;
using sample_rows = std::vector<std::vector<gr_complex>>;
using indices = std::vector<uint32_t>;

/// For a block whose only options are the stream's. `names` are those of its `Arguments`.
template <class Block, class... Arguments, class... Names>
block_class<Block> bind_plain(py::module_& module, const char* name, const char* doc,
                              const Names&... names) {
    return gpu_class<Block>(module, name, doc)
        .def(py::init([](Arguments... arguments, const string& device, size_t ring_bytes) {
                 return Block::make(arguments..., {device, ring_bytes});
             }),
             names..., py::kw_only(), device_argument(), ring_argument());
}

template <class Block>
void bind_weave(py::module_& module, const char* name, const char* doc) {
    gpu_class<Block>(module, name, doc)
        .def(py::init([](size_t itemsize, size_t num_streams, size_t blocksize,
                         const string& device, size_t ring_bytes) {
                 return Block::make(itemsize, num_streams, {blocksize, {device, ring_bytes}});
             }),
             "itemsize"_a, "num_streams"_a, py::kw_only(), "blocksize"_a = 1, device_argument(),
             ring_argument());
}

number_type to_number_type(const py::object& given) {
    static const std::map<string, number_type> types{
        {"complex64", number_type::complex64}, {"float32", number_type::float32},
        {"int32", number_type::int32},         {"uint32", number_type::int32},
        {"int16", number_type::int16},         {"uint16", number_type::int16},
        {"int8", number_type::int8},           {"uint8", number_type::int8}};
    const string name = py::str(py::dtype::from_args(given));
    if (!types.contains(name))
        throw std::invalid_argument(
            "dtype must be complex64, float32 or an integer of 8, 16 or 32 bits, not " + name);
    return types.at(name);
}

void bind_moving(py::module_& module) {
    const py::arg itemsize("itemsize");
    bind_plain<copy, size_t>(module, "copy", "Copies its input.", itemsize);
    bind_plain<head, size_t, uint64_t>(module, "head", "Copies the first items, and ends.",
                                       itemsize, "num_items"_a)
        .def("reset", &head::reset);
    bind_plain<delay, size_t, size_t>(module, "delay", "Gives items of zeros, then its input.",
                                      itemsize, "num_items"_a);
    bind_plain<throttle, size_t, double>(module, "throttle", "Copies no faster than a rate.",
                                         itemsize, "items_per_second"_a)
        .def("set_rate", &throttle::set_rate, "items_per_second"_a);
    bind_plain<null_source, size_t>(module, "null_source", "Gives zeros for ever.", itemsize);
    bind_plain<null_sink, size_t>(module, "null_sink", "Discards its inputs.", itemsize);
    bind_plain<stream_to_vector, size_t, size_t>(module, "stream_to_vector",
                                                 "Joins every vlen items.", itemsize, "vlen"_a);
    bind_plain<vector_to_stream, size_t, size_t>(module, "vector_to_stream",
                                                 "Splits each item into vlen.", itemsize, "vlen"_a);
    bind_weave<interleave>(module, "interleave", "Takes items from its inputs in turn.");
    bind_weave<deinterleave>(module, "deinterleave", "Deals items to its outputs in turn.");

    gpu_class<rate_probe>(module, "rate_probe", "Counts the items whose work has finished.")
        .def(py::init([](size_t size, double period, const string& device, size_t ring_bytes) {
                 return rate_probe::make(size, {period, {device, ring_bytes}});
             }),
             itemsize, py::kw_only(), "period"_a = rate_probe_options().period, device_argument(),
             ring_argument())
        .def("num_items", &rate_probe::num_items)
        .def("rate", &rate_probe::rate)
        .def("average_rate", &rate_probe::average_rate);
}

void bind_arithmetic(py::module_& module) {
    gpu_class<multiply_const>(module, "multiply_const", "Multiplies by a constant.")
        .def(py::init([](const py::object& dtype, std::complex<double> constant, size_t vlen,
                         const string& device, size_t ring_bytes) {
                 return multiply_const::make(to_number_type(dtype), constant,
                                             {vlen, {device, ring_bytes}});
             }),
             "dtype"_a, "constant"_a, py::kw_only(), "vlen"_a = 1, device_argument(),
             ring_argument())
        .def("set_constant", &multiply_const::set_constant, "constant"_a);
    gpu_class<add>(module, "add", "Adds its inputs.")
        .def(py::init(
                 [](const py::object& dtype, size_t vlen, const string& device, size_t ring_bytes) {
                     return add::make(to_number_type(dtype), {vlen, {device, ring_bytes}});
                 }),
             "dtype"_a, py::kw_only(), "vlen"_a = 1, device_argument(), ring_argument());
    bind_plain<bitwise_xor, size_t>(module, "bitwise_xor", "The XOR of its inputs.", "itemsize"_a);
    bind_plain<pack_bits, size_t>(module, "pack_bits", "Packs a byte a bit as b8.", "num_bits"_a);
    bind_plain<unpack_bits, size_t>(module, "unpack_bits", "Unpacks b8 to a byte a bit.",
                                    "num_bits"_a);
    bind_plain<select_bits, size_t, const indices&>(
        module, "select_bits", "Picks bits out of packed items.", "num_bits"_a, "indices"_a);
    bind_plain<bit_rates, size_t, size_t>(module, "bit_rates", "Gives how often each bit is set.",
                                          "num_bits"_a, "num_items"_a);
}

void bind_readout(py::module_& module) {
    gpu_class<readout_discriminator>(module, "readout_discriminator",
                                     "Turns IQ samples into measurement bits.")
        .def(py::init([](const sample_rows& weights, const std::vector<float>& thresholds,
                         const std::optional<indices>& qubits, const string& device,
                         size_t ring_bytes) {
                 return readout_discriminator::make(
                     weights, thresholds, {qubits.value_or(indices()), {device, ring_bytes}});
             }),
             "weights"_a, "thresholds"_a, py::kw_only(), "qubits"_a = py::none(), device_argument(),
             ring_argument());
    gpu_class<readout_simulator>(module, "readout_simulator",
                                 "Turns measurement bits into noisy IQ samples.")
        .def(py::init([](const sample_rows& ground, const sample_rows& excited, double noise,
                         const std::optional<indices>& qubits, std::optional<uint64_t> seed,
                         const string& device, size_t ring_bytes) {
                 return readout_simulator::make(
                     ground, excited, noise,
                     {qubits.value_or(indices()), seed, {device, ring_bytes}});
             }),
             "ground"_a, "excited"_a, "noise"_a, py::kw_only(), "qubits"_a = py::none(),
             "seed"_a = py::none(), device_argument(), ring_argument())
        .def("seed", &readout_simulator::seed);
}

} // namespace

void bind_stream_blocks(py::module_& module) {
    bind_moving(module);
    bind_arithmetic(module);
    bind_readout(module);
}

} // namespace gr::qec::bindings
