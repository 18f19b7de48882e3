// The C++ half of a block written in Python. The other half is qec/_bases.py.

#include "block_class.h"
#include "interpreter_door.h"

#include "stream/fixed_rate.h"

namespace gr::qec::bindings {
namespace {

class python_block final : public gpu_block {
public:
    python_block(py::object owner, const std::string& name, const io_signature::sptr& inputs,
                 const io_signature::sptr& outputs, const stream_options& options)
        : gr::block(name, inputs, outputs), gpu_block(options), d_owner(std::move(owner)) {}

    void fix_rates(int interpolation, int decimation) {
        set_fixed_rate(true);
        stream::set_rates(*this, interpolation, decimation);
    }

    void ask_owner_for_forecasts() { d_asks_owner = true; }

    void handle_messages(const pmt::pmt_t& port) {
        set_msg_handler(port, [this, port](const pmt::pmt_t& message) {
            interpreter_door::enter([&](auto&) { d_owner.attr("_handle")(port, message); });
        });
    }

    uintptr_t stream_address() const { return reinterpret_cast<uintptr_t>(queue().stream()); }

    /// Orders another library's stream after the call's waits, or before its end.
    void order(uintptr_t address, bool is_done) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const auto own = where().wrap_stream(reinterpret_cast<CUstream_st*>(address));
        is_done ? mark_work_done(*own) : wait_for_work(*own);
    }

    void add_tag(unsigned port, const tag_t& tag) { add_item_tag(port, tag); }

    std::vector<tag_t> tags(unsigned port, uint64_t begin, uint64_t end) {
        std::vector<tag_t> found;
        get_tags_in_range(found, port, begin, end);
        return found;
    }

    /// The two halves hold each other. The collector is shown that cycle only while no flowgraph
    /// holds this half, so a script need not keep a reference to its block.
    static void let_collector_see(PyHeapTypeObject* heap_type) {
        PyTypeObject& type = heap_type->ht_type;
        type.tp_flags |= Py_TPFLAGS_HAVE_GC;
        type.tp_traverse = [](PyObject* self, visitproc visit, void* arg) {
            Py_VISIT(Py_TYPE(self));
            if (const python_block* block = if_unused(self))
                Py_VISIT(block->d_owner.ptr());
            return 0;
        };
        type.tp_clear = [](PyObject* self) {
            if (python_block* block = if_unused(self))
                block->d_owner = py::none();
            return 0;
        };
    }

private:
    static python_block* if_unused(PyObject* self) {
        auto made = reinterpret_cast<py::detail::instance*>(self)->get_value_and_holder();
        if (!made.holder_constructed())
            return nullptr;
        const auto& holder = made.holder<std::shared_ptr<python_block>>();
        return holder.use_count() == 1 ? holder.get() : nullptr;
    }

    void acquire() override {
        const py::gil_scoped_acquire acquire;
        d_owner.attr("_acquire")();
    }

    /// The thread keeps its Python state until end(), and with it CuPy's current stream.
    void begin() override {
        interpreter_door::enter([this](auto& gil) {
            d_owner.attr("_begin")();
            gil.inc_ref();
        });
    }

    void end(bool /*is_complete*/) override {
        interpreter_door::enter([this](auto& gil) {
            gil.dec_ref();
            d_owner.attr("stop")();
        });
    }

    void need(int num_items, gr_vector_int& num_required) override {
        if (!d_asks_owner)
            return gpu_block::need(num_items, num_required);
        interpreter_door::enter([&](auto&) {
            num_required =
                d_owner.attr("_forecast")(num_items, num_required.size()).cast<gr_vector_int>();
        });
    }

    /// An address on a GPU, and a buffer on the host.
    py::object view(const void* items, int count, int itemsize) const {
        if (where().is_cuda())
            return py::make_tuple(reinterpret_cast<uintptr_t>(items), count);
        return py::memoryview::from_memory(const_cast<void*>(items), ssize_t{count} * itemsize);
    }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        // NumPy works at once, so there this thread does the queue's waiting.
        if (!where().is_cuda() && !finish_queue())
            return 0;
        int result = WORK_DONE;
        interpreter_door::enter(
            [&](auto&) { result = call_owner(num_items, num_available, inputs, outputs); });
        return fixed_rate() ? stream::consume_for(*this, result) : result;
    }

    int call_owner(int num_items, const gr_vector_int& num_available,
                   const gr_vector_const_void_star& inputs, const gr_vector_void_star& outputs) {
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
        return d_owner.attr("_call")(in, out).cast<int>();
    }

    py::object d_owner;
    bool d_asks_owner = false;
};

} // namespace

void bind_python_block(py::module_& module) {
    py::module_::import("atexit").attr("register")(
        py::cpp_function(&interpreter_door::close, unlocked()));
    gpu_class<python_block>(module, "python_block",
                            py::custom_type_setup(python_block::let_collector_see))
        .def(py::init([](const py::object& owner, const std::string& name,
                         const io_signature::sptr& inputs, const io_signature::sptr& outputs,
                         const std::string& device, size_t ring_bytes) {
            return gnuradio::make_block_sptr<python_block>(owner, name, inputs, outputs,
                                                           stream_options{device, ring_bytes});
        }))
        .def("consume", &python_block::consume)
        .def("consume_each", &python_block::consume_each)
        .def("produce", &python_block::produce)
        .def("_fix_rates", &python_block::fix_rates)
        .def("_ask_owner_for_forecasts", &python_block::ask_owner_for_forecasts)
        .def("_handle_messages", &python_block::handle_messages)
        .def("_stream_address", &python_block::stream_address)
        .def("_order", &python_block::order)
        .def("_add_tag", &python_block::add_tag)
        .def("_tags", &python_block::tags);
}

} // namespace gr::qec::bindings
