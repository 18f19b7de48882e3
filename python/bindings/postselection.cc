// Binds the blocks of post-selection.

#include "block_class.h"

#include <gnuradio/qec/blocks/gap_histogram.h>
#include <gnuradio/qec/blocks/postselect.h>

namespace gr::qec::bindings {
namespace {

void bind_postselect(py::module_& module) {
    block_class<postselect>(module, "postselect", doc(R"(
            Passes on several streams of the same shots, without the shots that it discards.

            The first input decides. It is a decoder's gap, or with a mask, as many bytes as that
            has. Each further input is a stream to filter, and has an output.
        )"))
        .def(py::init([](const std::vector<size_t>& itemsizes, double min_gap,
                         const std::optional<py::bytes>& mask) {
                 const std::string bytes = mask.value_or(py::bytes());
                 return postselect::make(itemsizes, {min_gap, {bytes.begin(), bytes.end()}});
             }),
             "itemsizes"_a, py::kw_only(), "min_gap"_a = postselect_options().min_gap,
             "mask"_a = py::none(), doc(R"(
            Args:
                itemsizes: The bytes in an item of each stream to filter.
                min_gap: A shot is discarded if its gap is less than this, in nats.
                mask: Instead, a shot is discarded if it has any of these bits, which are packed as
                    a shot's are.
        )"))
        .def("num_kept", &postselect::num_kept, "Returns the shots that it has passed on so far.")
        .def("num_discarded", &postselect::num_discarded,
             "Returns the shots that it has discarded so far.")
        .def("set_min_gap", &postselect::set_min_gap, "min_gap"_a, doc(R"(
            Changes the threshold. It may be called while the flowgraph runs.

            Args:
                min_gap: The least gap of a shot that is kept, in nats.
        )"));
}

void bind_gap_histogram(py::module_& module) {
    block_class<gap_histogram>(module, "gap_histogram", doc(R"(
            A sink that counts right and wrong shots by their gaps.

            Inputs: a decoder's gap, and the output of a qec.error_counter.
        )"))
        .def(py::init(&gap_histogram::make), py::kw_only(), "report"_a = false, doc(R"(
            Args:
                report: Whether to log, at the end, the failures that a few thresholds would leave.
        )"))
        .def(
            "bins",
            [](const gap_histogram& self) {
                std::vector<std::tuple<double, uint64_t, uint64_t>> rows;
                for (const gap_bin& bin : self.bins())
                    rows.emplace_back(bin.min_gap, bin.right, bin.wrong);
                return rows;
            },
            doc(R"(
            Returns (least gap, right shots, wrong shots) for each bin that is not empty.

            A bin is a quarter of a nat wide, and the last one holds all gaps from 64 on. It may be
            called while the flowgraph runs.
        )"));
}

} // namespace

void bind_postselection(py::module_& module) {
    bind_postselect(module);
    bind_gap_histogram(module);
}

} // namespace gr::qec::bindings
