// The C++ half of a GPU block that is written in Python. It does the scheduling and the
// synchronisation, and calls the Python half, `gpu_block` in qec/_bases.py, for the work.

#include "block_class.h"
#include "interpreter_guard.h"

#include "stream/fixed_rate.h"

namespace gr::qec::bindings {
namespace {

/// A GPU block that forwards GNU Radio's callbacks to a Python object.
class python_block final : public gpu_block {
public:
    python_block(py::object python_half, const std::string& name, const io_signature::sptr& inputs,
                 const io_signature::sptr& outputs, const stream_options& options)
        : gr::block(name, inputs, outputs), gpu_block(options),
          d_python_half(std::move(python_half)) {}

    /// Makes this a fixed-rate block, with `interpolation` outputs for every `decimation` inputs.
    void fix_rates(int interpolation, int decimation) {
        set_fixed_rate(true);
        stream::set_rates(*this, interpolation, decimation);
    }

    /// Makes the block call Python's forecast(). Only a block that overrides it pays for that call.
    void use_python_forecast() { d_uses_python_forecast = true; }

    /// Forwards the messages of an input port to the Python half.
    void handle_messages(const pmt::pmt_t& port) {
        set_msg_handler(port, [this, port](const pmt::pmt_t& message) {
            interpreter_guard::enter([&](auto&) { d_python_half.attr("_handle")(port, message); });
        });
    }

    /// Returns the block's CUDA stream as an integer, for CuPy.
    uintptr_t stream_address() const { return reinterpret_cast<uintptr_t>(queue().stream()); }

    /// Orders another library's CUDA stream against the current work call. If `is_done`, the call
    /// does not count as finished until that stream has got this far. Otherwise the stream waits
    /// until the call's items are ready.
    void order_stream(uintptr_t address, bool is_done) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const auto wrapped = where().wrap_stream(reinterpret_cast<CUstream_st*>(address));
        is_done ? mark_work_done(*wrapped) : wait_for_work(*wrapped);
    }

    void add_tag(unsigned port, const tag_t& tag) { add_item_tag(port, tag); }

    std::vector<tag_t> tags(unsigned port, uint64_t begin, uint64_t end) {
        std::vector<tag_t> found;
        get_tags_in_range(found, port, begin, end);
        return found;
    }

    /// Sets up the Python type for the garbage collector. The two halves hold each other, and the
    /// collector is shown that cycle only while no flowgraph holds this half. So a script need not
    /// keep a reference to its block, and an unused block is still freed.
    static void enable_garbage_collection(PyHeapTypeObject* heap_type) {
        PyTypeObject& type = heap_type->ht_type;
        type.tp_flags |= Py_TPFLAGS_HAVE_GC;
        type.tp_traverse = [](PyObject* self, visitproc visit, void* arg) {
            Py_VISIT(Py_TYPE(self));
            if (const python_block* block = if_only_python_holds(self))
                Py_VISIT(block->d_python_half.ptr());
            return 0;
        };
        type.tp_clear = [](PyObject* self) {
            if (python_block* block = if_only_python_holds(self))
                block->d_python_half = py::none();
            return 0;
        };
    }

private:
    /// Returns the block of a Python object if no C++ code holds it too, and otherwise null.
    static python_block* if_only_python_holds(PyObject* self) {
        auto instance = reinterpret_cast<py::detail::instance*>(self)->get_value_and_holder();
        if (!instance.holder_constructed())
            return nullptr;
        const auto& holder = instance.holder<std::shared_ptr<python_block>>();
        return holder.use_count() == 1 ? holder.get() : nullptr;
    }

    void acquire() override {
        const py::gil_scoped_acquire acquire;
        d_python_half.attr("_acquire")();
    }

    /// Starts the Python half. The block's thread keeps its Python thread state until end(), and
    /// with it CuPy's current stream.
    void begin() override {
        interpreter_guard::enter([this](auto& gil) {
            d_python_half.attr("_begin")();
            gil.inc_ref();
        });
    }

    void end(bool /*is_complete*/) override {
        interpreter_guard::enter([this](auto& gil) {
            gil.dec_ref();
            d_python_half.attr("stop")();
        });
    }

    void need(int num_items, gr_vector_int& num_required) override {
        if (!d_uses_python_forecast)
            return gpu_block::need(num_items, num_required);
        interpreter_guard::enter([&](auto&) {
            num_required = d_python_half.attr("_forecast")(num_items, num_required.size())
                               .cast<gr_vector_int>();
        });
    }

    /// Describes a port's items for Python: as (address, count) on a GPU, and as a memoryview on
    /// the host.
    py::object view(const void* items, int count, int itemsize) const {
        if (where().is_cuda())
            return py::make_tuple(reinterpret_cast<uintptr_t>(items), count);
        return py::memoryview::from_memory(const_cast<void*>(items), ssize_t{count} * itemsize);
    }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        // NumPy does not enqueue its work, so on the host this thread first waits for the queue.
        if (!where().is_cuda() && !finish_queue())
            return 0;
        int result = WORK_DONE;
        interpreter_guard::enter(
            [&](auto&) { result = call_python_work(num_items, num_available, inputs, outputs); });
        return fixed_rate() ? stream::consume_matching_input(*this, result) : result;
    }

    /// Calls the Python half's work function with a view of each port, and returns its result. The
    /// caller must hold the GIL.
    int call_python_work(int num_items, const gr_vector_int& num_available,
                         const gr_vector_const_void_star& inputs,
                         const gr_vector_void_star& outputs) {
        py::list in;
        py::list out;
        for (int port = 0; port < std::ssize(inputs); ++port)
            in.append(
                view(inputs[port],
                     fixed_rate() ? fixed_rate_noutput_to_ninput(num_items) : num_available[port],
                     input_signature()->sizeof_stream_item(port)));
        for (int port = 0; port < std::ssize(outputs); ++port)
            out.append(
                view(outputs[port], num_items, output_signature()->sizeof_stream_item(port)));
        return d_python_half.attr("_call")(in, out).cast<int>();
    }

    py::object d_python_half;
    bool d_uses_python_forecast = false;
};

} // namespace

void bind_python_block(py::module_& module) {
    py::module_::import("atexit").attr("register")(
        py::cpp_function(&interpreter_guard::close, releases_gil()));
    gpu_class<python_block>(module, "python_block",
                            py::custom_type_setup(python_block::enable_garbage_collection))
        .def(py::init([](const py::object& python_half, const std::string& name,
                         const io_signature::sptr& inputs, const io_signature::sptr& outputs,
                         const std::string& device, size_t ring_bytes) {
                 return gnuradio::make_block_sptr<python_block>(python_half, name, inputs, outputs,
                                                                stream_options{device, ring_bytes});
             }),
             "python_half"_a, "name"_a, "inputs"_a, "outputs"_a, "device"_a, "ring_bytes"_a)
        .def("consume", &python_block::consume, "port"_a, "num_items"_a)
        .def("consume_each", &python_block::consume_each, "num_items"_a)
        .def("produce", &python_block::produce, "port"_a, "num_items"_a)
        .def("_fix_rates", &python_block::fix_rates, "interpolation"_a, "decimation"_a)
        .def("_use_python_forecast", &python_block::use_python_forecast)
        .def("_handle_messages", &python_block::handle_messages, "port"_a)
        .def("_stream_address", &python_block::stream_address)
        .def("_order_stream", &python_block::order_stream, "address"_a, "is_done"_a)
        .def("_add_tag", &python_block::add_tag, "port"_a, "tag"_a)
        .def("_tags", &python_block::tags, "port"_a, "begin"_a, "end"_a);
}

} // namespace gr::qec::bindings
