// An example of a GPU block in another module: it counts the detectors that fired in each shot. The
// module's Python bindings are here too.

#include "count_bits_call.h"
#include "count_bits_kernel.h"

#include <gnuradio/io_signature.h>
#include <gnuradio/qec/blocks/ring_handler.h>
#include <gnuradio/qec/stream/gpu_block.h>
#include <pybind11/pybind11.h>

#include <bit>

namespace {

/// Does the kernel's work for the host back end.
void count_on_host(const bit_count_job& job) {
    for (size_t item = 0; item < job.num_items; ++item) {
        job.counts[item] = 0;
        for (size_t byte = 0; byte < job.itemsize; ++byte)
            job.counts[item] += std::popcount(job.items[item * job.itemsize + byte]);
    }
}

/// Outputs an int32 for each item: the number of its bits that are set.
class count_bits final : public gr::qec::gpu_sync_block {
public:
    count_bits(int itemsize, const gr::qec::stream_options& options)
        : gr::block("count_bits", gr::io_signature::make(1, 1, itemsize),
                    gr::io_signature::make(1, 1, sizeof(int32_t))),
          gpu_sync_block(options), d_itemsize(itemsize) {}

private:
    /// Only enqueues the work. The base class orders it after the inputs, and before the readers.
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const bit_count_job job{static_cast<const uint8_t*>(inputs[0]), d_itemsize,
                                static_cast<size_t>(num_items), static_cast<int32_t*>(outputs[0])};
        if (where().is_cuda()) {
#ifdef WITH_CUDA
            launch(queue().stream(), job);
#else
            throw std::runtime_error("qec_example was built without nvcc");
#endif
        } else {
            queue().run([job] { count_on_host(job); });
        }
        return num_items;
    }

    const size_t d_itemsize;
};

} // namespace

PYBIND11_MODULE(qec_example, module) {
    namespace py = pybind11;
    py::module_::import("gnuradio.qec");
    py::class_<count_bits, gr::block, gr::basic_block, std::shared_ptr<count_bits>>(module,
                                                                                    "count_bits")
        .def(py::init([](int itemsize, const std::string& device) {
                 return gnuradio::make_block_sptr<count_bits>(itemsize,
                                                              gr::qec::stream_options{device});
             }),
             py::arg("itemsize"), py::arg("device") = "auto")
        .def("device", [](const count_bits& block) { return block.device(); });
    module.def("count_bits_handler", [] {
        return gr::qec::ring_handler::make("count_bits",
                                           [](const auto&) { return count_bits_call(); });
    });
}
