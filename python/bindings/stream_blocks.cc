// Binds the GPU blocks that know nothing of decoding: those that copy and regroup items, those for
// arithmetic, bits and signals, and those for qubit readout.

#include "block_class.h"

#include <gnuradio/qec/blocks/add.h>
#include <gnuradio/qec/blocks/bit_rates.h>
#include <gnuradio/qec/blocks/bitwise_xor.h>
#include <gnuradio/qec/blocks/convert.h>
#include <gnuradio/qec/blocks/copy.h>
#include <gnuradio/qec/blocks/deinterleave.h>
#include <gnuradio/qec/blocks/delay.h>
#include <gnuradio/qec/blocks/fft.h>
#include <gnuradio/qec/blocks/head.h>
#include <gnuradio/qec/blocks/interleave.h>
#include <gnuradio/qec/blocks/keep_m_in_n.h>
#include <gnuradio/qec/blocks/multiply_const.h>
#include <gnuradio/qec/blocks/noise_source.h>
#include <gnuradio/qec/blocks/null_sink.h>
#include <gnuradio/qec/blocks/null_source.h>
#include <gnuradio/qec/blocks/pack_bits.h>
#include <gnuradio/qec/blocks/rate_probe.h>
#include <gnuradio/qec/blocks/readout_demodulator.h>
#include <gnuradio/qec/blocks/readout_discriminator.h>
#include <gnuradio/qec/blocks/readout_simulator.h>
#include <gnuradio/qec/blocks/repeat.h>
#include <gnuradio/qec/blocks/select_bits.h>
#include <gnuradio/qec/blocks/signal_probe.h>
#include <gnuradio/qec/blocks/skip_head.h>
#include <gnuradio/qec/blocks/stream_to_vector.h>
#include <gnuradio/qec/blocks/throttle.h>
#include <gnuradio/qec/blocks/unpack_bits.h>
#include <gnuradio/qec/blocks/vector_source.h>
#include <gnuradio/qec/blocks/vector_to_stream.h>
#include <pybind11/complex.h>
#include <pybind11/numpy.h>

namespace gr::qec::bindings {
namespace {

using std::string;
using sample_rows = array_like<std::vector<std::vector<gr_complex>>>;
using indices = int_sequence<uint32_t>;
using factors = array_like<std::vector<float>>;

/// Returns an argument as a block's make() takes it, without any type hint.
template <class T>
const T& unhinted(const T& argument) {
    return argument;
}

template <class T, annotation Hint>
const T& unhinted(const hinted<T, Hint>& argument) {
    return argument.value;
}

/// Binds a block whose only keywords are `device` and `ring_bytes`. `Arguments` are the types of
/// its positional arguments, `names` are their names, and `argument_docs` has their entries for the
/// constructor's docstring.
template <class Block, class... Arguments, class... Names>
block_class<Block> bind_simple_block(py::module_& module, const char* name, const char* summary,
                                     const std::string& argument_docs, const Names&... names) {
    const string init_doc = "\nArgs:\n    " + argument_docs + "\n    {device}\n    {ring_bytes}";
    return gpu_class<Block>(module, name, summary)
        .def(py::init([](Arguments... arguments, const string& device, size_t ring_bytes) {
                 return Block::make(unhinted(arguments)..., {device, ring_bytes});
             }),
             names..., py::kw_only(), device_argument(), ring_argument(), doc(init_doc.c_str()));
}

/// Binds `interleave` or `deinterleave`, which take the same arguments.
template <class Block>
void bind_interleaver(py::module_& module, const char* name, const char* summary) {
    gpu_class<Block>(module, name, summary)
        .def(py::init([](size_t itemsize, size_t num_streams, size_t blocksize,
                         const string& device, size_t ring_bytes) {
                 return Block::make(itemsize, num_streams, {blocksize, {device, ring_bytes}});
             }),
             "itemsize"_a, "num_streams"_a, py::kw_only(), "blocksize"_a = 1, device_argument(),
             ring_argument(), doc(R"(
            Args:
                itemsize: The size of an item, in bytes.
                num_streams: The number of streams that take turns.
                blocksize: The number of items in each turn.
                {device}
                {ring_bytes}
        )"));
}

/// Converts anything that NumPy takes as a dtype. Throws std::invalid_argument for a type that no
/// block computes with.
number_type to_number_type(const py::object& dtype) {
    static const std::map<string, number_type> types{
        {"complex64", number_type::complex64}, {"float32", number_type::float32},
        {"float64", number_type::float64},     {"int32", number_type::int32},
        {"uint32", number_type::uint32},       {"int16", number_type::int16},
        {"uint16", number_type::uint16},       {"int8", number_type::int8},
        {"uint8", number_type::uint8}};
    const string name = py::str(py::dtype::from_args(dtype));
    if (!types.contains(name))
        throw std::invalid_argument("dtype must be complex64, a float of 32 or 64 bits, or an "
                                    "integer of 8, 16 or 32 bits, not " +
                                    name);
    return types.at(name);
}

/// Binds the blocks that copy, regroup, produce or discard items without looking at them.
void bind_copying(py::module_& module) {
    const py::arg itemsize("itemsize");
    const string itemsize_doc = "itemsize: The size of an item, in bytes.";
    bind_simple_block<copy, size_t>(module, "copy", "A block that copies its input on the GPU.",
                                    itemsize_doc, itemsize);
    bind_simple_block<head, size_t, uint64_t>(
        module, "head", "A block that copies the first items of its input, and then ends.",
        itemsize_doc + "\n    num_items: The number of items to copy.", itemsize, "num_items"_a)
        .def("reset", &head::reset, "Starts the count again. A restart of the flowgraph does not.");
    bind_simple_block<delay, size_t, size_t>(
        module, "delay", "A block that outputs items of zeros, and then all its input.",
        itemsize_doc + "\n    num_items: The number of items of zeros, at most 2^28.", itemsize,
        "num_items"_a);
    bind_simple_block<skip_head, size_t, uint64_t>(
        module, "skip_head",
        "A block that drops the first items of its input, and copies the rest.",
        itemsize_doc + "\n    num_items: The number of items to drop.", itemsize, "num_items"_a);
    bind_simple_block<repeat, size_t, size_t>(
        module, "repeat", "A block that outputs each item several times in a row.",
        itemsize_doc + "\n    count: The number of copies of each item.", itemsize, "count"_a);
    gpu_class<keep_m_in_n>(module, "keep_m_in_n",
                           "A block that keeps m consecutive items of every group of n.")
        .def(py::init([](size_t size, size_t m, size_t n, size_t offset, const string& device,
                         size_t ring_bytes) {
                 return keep_m_in_n::make(size, m, n, {offset, {device, ring_bytes}});
             }),
             itemsize, "m"_a, "n"_a, py::kw_only(), "offset"_a = 0, device_argument(),
             ring_argument(), doc(R"(
            Args:
                itemsize: The size of an item, in bytes.
                m: The number of items to keep of each group.
                n: The number of items in a group.
                offset: The position in a group of the first kept item. If the kept items run past
                    the group's end, they continue at its start.
                {device}
                {ring_bytes}
        )"));
    bind_simple_block<throttle, size_t, double>(
        module, "throttle", "A block that copies its input no faster than a given rate.",
        itemsize_doc + "\n    items_per_second: The maximum rate.", itemsize, "items_per_second"_a)
        .def("set_rate", &throttle::set_rate, "items_per_second"_a,
             "Changes the maximum rate to items_per_second, even during a run. So does the message "
             "port 'rate'.");
    bind_simple_block<null_source, size_t>(module, "null_source",
                                           "A source that outputs zeros on the GPU without end.",
                                           itemsize_doc, itemsize);
    bind_simple_block<null_sink, size_t>(
        module, "null_sink",
        "A sink that discards any number of inputs, without copying them from the GPU.",
        itemsize_doc, itemsize);
    bind_simple_block<stream_to_vector, size_t, size_t>(
        module, "stream_to_vector",
        "A block that joins groups of items into one. It drops an incomplete last group.",
        "itemsize: The size of an input item, in bytes.\n"
        "    vlen: The number of input items in an output item.",
        itemsize, "vlen"_a);
    bind_simple_block<vector_to_stream, size_t, size_t>(
        module, "vector_to_stream", "A block that splits each item into several.",
        "itemsize: The size of an output item, in bytes.\n"
        "    vlen: The number of output items in an input item.",
        itemsize, "vlen"_a);
    bind_interleaver<interleave>(module, "interleave",
                                 "A block that takes items from each of its inputs in turn.");
    bind_interleaver<deinterleave>(module, "deinterleave",
                                   "A block that gives items to each of its outputs in turn.");

    gpu_class<rate_probe>(module, "rate_probe", doc(R"(
            A sink that counts items once the work that produces them has finished, without copying
            them from the GPU.

            After each period it publishes a dictionary of rate_now and rate_avg on its message port
            "rate".
        )"))
        .def(py::init([](size_t size, double period, const string& device, size_t ring_bytes) {
                 return rate_probe::make(size, {period, {device, ring_bytes}});
             }),
             itemsize, py::kw_only(), "period"_a = rate_probe_options().period, device_argument(),
             ring_argument(), doc(R"(
            Args:
                itemsize: The size of an item, in bytes.
                period: The seconds over which rate() is measured.
                {device}
                {ring_bytes}
        )"))
        .def("num_items", &rate_probe::num_items, "Returns the number of items so far.")
        .def("rate", &rate_probe::rate, "Returns the items per second in the last period.")
        .def("average_rate", &rate_probe::average_rate,
             "Returns the items per second in the whole run.");
}

/// Binds the blocks whose items come from, or go to, NumPy arrays.
void bind_array_blocks(py::module_& module) {
    gpu_class<vector_source>(module, "vector_source",
                             "A source that outputs given items, which it copies to the GPU once.")
        .def(py::init([](const dtype_like& dtype, const array_like<py::object>& data, size_t vlen,
                         bool repeats, const string& device, size_t ring_bytes) {
                 const py::array values = py::module_::import("numpy").attr("ascontiguousarray")(
                     data.value, dtype.value);
                 if (py::bool_(values.dtype().attr("hasobject")))
                     throw std::invalid_argument("dtype must not hold Python objects");
                 if (vlen == 0 || vlen > size_t{1} << 30)
                     throw std::invalid_argument("vlen must be from 1 to 2^30");
                 const auto* bytes = static_cast<const uint8_t*>(values.data());
                 return vector_source::make(vlen * values.itemsize(),
                                            {bytes, bytes + values.nbytes()},
                                            {repeats, {device, ring_bytes}});
             }),
             "dtype"_a, "data"_a, py::kw_only(), "vlen"_a = 1, "repeat"_a = false,
             device_argument(), ring_argument(), doc(R"(
            Args:
                dtype: The NumPy type of the numbers.
                data: The numbers, in an array of any shape.
                vlen: The number of numbers in an item.
                repeat: Whether to start again after the last item, and never end.
                {device}
                {ring_bytes}
        )"));
    bind_simple_block<signal_probe, size_t>(
        module, "signal_probe",
        "A sink that keeps the latest item. Only that item of each batch leaves the GPU.",
        "itemsize: The size of an item, in bytes.", "itemsize"_a)
        .def(
            "level",
            [](const signal_probe& self, const dtype_like& dtype) {
                const std::vector<uint8_t> item = self.level();
                const py::object values =
                    py::array_t<uint8_t>(std::ssize(item), item.data()).attr("view")(dtype.value);
                return py::len(values) == 1 ? values.attr("item")() : py::object(values);
            },
            "dtype"_a = "uint8",
            "Returns the latest item as a number of that dtype, or as an array if it holds "
            "several. "
            "It is 0 before the first item.");
}

void bind_arithmetic(py::module_& module) {
    gpu_class<multiply_const>(module, "multiply_const",
                              "A block that multiplies its input by a constant.")
        .def(py::init([](const dtype_like& dtype, std::complex<double> constant, size_t vlen,
                         const string& device, size_t ring_bytes) {
                 return multiply_const::make(to_number_type(dtype.value), constant,
                                             {vlen, {device, ring_bytes}});
             }),
             "dtype"_a, "constant"_a, py::kw_only(), "vlen"_a = 1, device_argument(),
             ring_argument(), doc(R"(
            Args:
                dtype: The NumPy type of the numbers: complex64, float32, or an integer of 8, 16 or
                    32 bits, which wraps around.
                constant: The factor, which must be a value of that type.
                vlen: The number of numbers in an item.
                {device}
                {ring_bytes}
        )"))
        .def("set_constant", &multiply_const::set_constant, "constant"_a,
             "Changes the factor to the given constant, even during a run.");
    gpu_class<add>(module, "add", "A block that adds any number of inputs, element by element.")
        .def(py::init(
                 [](const dtype_like& dtype, size_t vlen, const string& device, size_t ring_bytes) {
                     return add::make(to_number_type(dtype.value), {vlen, {device, ring_bytes}});
                 }),
             "dtype"_a, py::kw_only(), "vlen"_a = 1, device_argument(), ring_argument(), doc(R"(
            Args:
                dtype: The NumPy type of the numbers: complex64, float32, or an integer of 8, 16 or
                    32 bits, which wraps around.
                vlen: The number of numbers in an item.
                {device}
                {ring_bytes}
        )"));
    bind_simple_block<bitwise_xor, size_t>(
        module, "bitwise_xor", "A block that outputs the XOR of any number of inputs.",
        "itemsize: The size of an item, in bytes.", "itemsize"_a);
    const string num_bits_doc = "num_bits: The number of bits in an input item.";
    bind_simple_block<pack_bits, size_t>(
        module, "pack_bits",
        "A block that packs items with a byte for each bit as Stim's b8. Any byte but 0 is a 1.",
        num_bits_doc, "num_bits"_a);
    bind_simple_block<unpack_bits, size_t>(
        module, "unpack_bits", "A block that unpacks Stim's b8 into a byte for each bit, 0 or 1.",
        num_bits_doc, "num_bits"_a);
    bind_simple_block<select_bits, size_t, const indices&>(
        module, "select_bits", "A block that picks bits out of bit-packed items, and packs them.",
        num_bits_doc + "\n    indices: For each output bit, the input bit that it copies.",
        "num_bits"_a, "indices"_a);
    bind_simple_block<bit_rates, size_t, size_t>(
        module, "bit_rates",
        "A block that outputs, for each group of bit-packed items, a float32 for each bit:\n"
        "the fraction of the group's items in which that bit is set.",
        num_bits_doc + "\n    num_items: The number of items in a group.", "num_bits"_a,
        "num_items"_a);
}

/// Binds the blocks that make, convert and transform sampled signals.
void bind_signals(py::module_& module) {
    gpu_class<noise_source>(module, "noise_source",
                            "A source that outputs white noise on the GPU without end.")
        .def(py::init([](const dtype_like& dtype, double amplitude, const string& distribution,
                         size_t vlen, std::optional<uint64_t> seed, const string& device,
                         size_t ring_bytes) {
                 return noise_source::make(to_number_type(dtype.value), amplitude,
                                           {distribution, vlen, seed, {device, ring_bytes}});
             }),
             "dtype"_a, "amplitude"_a, py::kw_only(), "distribution"_a = "gaussian", "vlen"_a = 1,
             "seed"_a = py::none(), device_argument(), ring_argument(), doc(R"(
            Args:
                dtype: The NumPy type of the numbers: float32 or complex64.
                amplitude: The standard deviation of Gaussian noise, or the largest magnitude of
                    uniform noise. Each part of a complex number gets amplitude / sqrt(2).
                distribution: Either "gaussian" or "uniform".
                vlen: The number of numbers in an item.
                seed: The seed of the random numbers. None draws a fresh one, which seed() returns.
                {device}
                {ring_bytes}
        )"))
        .def("set_amplitude", &noise_source::set_amplitude, "amplitude"_a,
             "Changes the amplitude, even during a run. So does the message port of that name.")
        .def("seed", &noise_source::seed,
             "Returns the seed, which is a random one if none was given.");
    gpu_class<convert>(module, "convert", doc(R"(
            A block that scales numbers, and converts them to another type.

            An integer result is the nearest one in its type's range, and NaN gives 0.
        )"))
        .def(py::init([](const dtype_like& from, const dtype_like& to, double scale, size_t vlen,
                         bool interleaved, const string& device, size_t ring_bytes) {
                 return convert::make(to_number_type(from.value), to_number_type(to.value),
                                      {scale, vlen, interleaved, {device, ring_bytes}});
             }),
             "from_dtype"_a, "to_dtype"_a, py::kw_only(), "scale"_a = 1.0, "vlen"_a = 1,
             "interleaved"_a = false, device_argument(), ring_argument(), doc(R"(
            Args:
                from_dtype: The NumPy type of the input: complex64, float32, float64, or an integer
                    of 8, 16 or 32 bits.
                to_dtype: The type of the output, which is one of the same.
                scale: The factor by which each number is multiplied before it is rounded.
                vlen: The number of numbers in an item. An interleaved pair counts as one.
                interleaved: Between a real type and complex64, whether the real side has pairs of
                    I and Q. Otherwise it has only the real parts.
                {device}
                {ring_bytes}
        )"))
        .def("set_scale", &convert::set_scale, "scale"_a, "Changes the scale, even during a run.");
    gpu_class<fft>(module, "fft",
                   "A block that computes the FFT of each item of complex64 numbers.")
        .def(py::init([](size_t size, bool forward, const std::optional<factors>& window,
                         bool shift, const string& device, size_t ring_bytes) {
                 const fft_options options{
                     forward, window.value_or(factors()).value, shift, {device, ring_bytes}};
                 return without_gil([&] { return fft::make(size, options); });
             }),
             "size"_a, py::kw_only(), "forward"_a = true, "window"_a = py::none(),
             "shift"_a = false, device_argument(), ring_argument(), doc(R"(
            Args:
                size: The number of numbers in an item.
                forward: False gives the inverse transform, which is not divided by the size.
                window: A real factor for each of an input item's numbers, or None.
                shift: Whether the zero frequency is in the middle of the spectrum.
                {device}
                {ring_bytes}
        )"));
}

void bind_readout(py::module_& module) {
    gpu_class<readout_demodulator>(module, "readout_demodulator", doc(R"(
            A block that turns a digitiser's samples of one feedline into IQ points for each tone.

            The point of a segment and a frequency f is the sum of weight * sample * exp(-2j pi f t).
            An output item has num_points complex64 numbers for each tone in turn.
        )"))
        .def(
            py::init([](const dtype_like& dtype, const array_like<std::vector<double>>& frequencies,
                        size_t num_samples, double sample_rate, size_t num_points,
                        const std::optional<factors>& window, bool interleaved,
                        bool continuous_phase, const string& device, size_t ring_bytes) {
                return readout_demodulator::make(to_number_type(dtype.value), frequencies.value,
                                                 num_samples,
                                                 {sample_rate,
                                                  num_points,
                                                  window.value_or(factors()).value,
                                                  interleaved,
                                                  continuous_phase,
                                                  {device, ring_bytes}});
            }),
            "dtype"_a, "frequencies"_a, "num_samples"_a, py::kw_only(), "sample_rate"_a = 1.0,
            "num_points"_a = 1, "window"_a = py::none(), "interleaved"_a = false,
            "continuous_phase"_a = false, device_argument(), ring_argument(), doc(R"(
            Args:
                dtype: The NumPy type of the input: int8, int16, float32 or complex64.
                frequencies: The frequency of each tone.
                num_samples: The number of samples in an input item.
                sample_rate: The samples per second. With 1, frequencies are in cycles per sample.
                num_points: The number of equal segments of an item, each of which gives a point.
                window: The weight of each sample of a segment. With None, a point is the mean.
                interleaved: Whether the numbers of a real dtype are pairs of I and Q.
                continuous_phase: Whether the time t runs on from item to item. Otherwise it is 0 at
                    the first sample of each, as in a triggered acquisition.
                {device}
                {ring_bytes}
        )"));
    gpu_class<readout_discriminator>(module, "readout_discriminator", doc(R"(
            A block that turns a shot's IQ samples into its bit-packed measurements.

            For each measurement, an input item has as many complex64 samples as a row of the
            weights. The bit is 1 where the real part of sum(sample * conj(weight)) exceeds its
            qubit's threshold.
        )"))
        .def(py::init(
                 [](const sample_rows& weights, const array_like<std::vector<float>>& thresholds,
                    const std::optional<indices>& qubits, const string& device, size_t ring_bytes) {
                     return readout_discriminator::make(
                         weights.value, thresholds.value,
                         {qubits.value_or(indices()).value, {device, ring_bytes}});
                 }),
             "weights"_a, "thresholds"_a, py::kw_only(), "qubits"_a = py::none(), device_argument(),
             ring_argument(), doc(R"(
            Args:
                weights: A row of complex weights for each qubit.
                thresholds: A threshold for each qubit.
                qubits: The qubit that each of a shot's measurements reads. With None, each qubit is
                    measured once, in order.
                {device}
                {ring_bytes}
        )"))
        .def(
            "set_thresholds",
            [](readout_discriminator& self, const array_like<std::vector<float>>& thresholds) {
                self.set_thresholds(thresholds.value);
            },
            "thresholds"_a,
            "Changes the thresholds, even during a run. So does the message port of that name.");
    gpu_class<readout_simulator>(module, "readout_simulator", doc(R"(
            A block that turns a shot's bit-packed measurements into the noisy IQ samples that
            qec.readout_discriminator takes.
        )"))
        .def(py::init([](const sample_rows& ground, const sample_rows& excited, double noise,
                         const std::optional<indices>& qubits, std::optional<uint64_t> seed,
                         const string& device, size_t ring_bytes) {
                 return readout_simulator::make(
                     ground.value, excited.value, noise,
                     {qubits.value_or(indices()).value, seed, {device, ring_bytes}});
             }),
             "ground"_a, "excited"_a, "noise"_a, py::kw_only(), "qubits"_a = py::none(),
             "seed"_a = py::none(), device_argument(), ring_argument(), doc(R"(
            Args:
                ground: A row of complex samples for each qubit: its pulse for the result 0.
                excited: A row of the same length for each qubit: its pulse for the result 1.
                noise: The standard deviation of the Gaussian noise, in both I and Q.
                qubits: The qubit that each of a shot's measurements reads. With None, each qubit is
                    measured once, in order.
                seed: The seed of the random numbers. None draws a fresh one, which seed() returns.
                {device}
                {ring_bytes}
        )"))
        .def("set_noise", &readout_simulator::set_noise, "noise"_a,
             "Changes the noise, even during a run. So does the message port of that name.")
        .def("seed", &readout_simulator::seed,
             "Returns the seed, which is a random one if none was given.");
}

} // namespace

void bind_stream_blocks(py::module_& module) {
    bind_copying(module);
    bind_array_blocks(module);
    bind_arithmetic(module);
    bind_signals(module);
    bind_readout(module);
}

} // namespace gr::qec::bindings
