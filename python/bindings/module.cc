// The entry point of the extension module `gnuradio.qec.qec_python`.

#include "bindings.h"

#include "stream/supervise.h"

#include <gnuradio/top_block.h>

PYBIND11_MODULE(qec_python, module) {
    using namespace gr::qec;
    using namespace pybind11::literals;
    pybind11::module_::import("gnuradio.gr");
    const auto native = pybind11::module_::import("gr_qec._native");
    if (!native.attr("built_with_gnuradio").cast<bool>())
        throw pybind11::import_error(
            "gnuradio.qec needs the gr_qec that was built with it, but a wheel without GNU Radio "
            "comes first on the path: pip uninstall gr-qec");
    // This module also offers all that that one does.
    for (const auto& [name, value] : pybind11::dict(native.attr("__dict__")))
        if (!name.cast<std::string>().starts_with('_'))
            module.attr(name) = value;
    bindings::bind_blocks(module);
    bindings::bind_postselection(module);
    bindings::bind_stream_blocks(module);
    bindings::bind_soft_readout(module);
    bindings::bind_prior_learner(module);
    bindings::bind_ring_blocks(module);
    bindings::bind_service(module);

    // The rest is private to the Python package.
    bindings::bind_checks(module);
    bindings::bind_log(module);
    bindings::bind_mesh(module);
    bindings::bind_python_block(module);
    bindings::bind_recording(module);
    bindings::bind_stress(module);
    const bindings::releases_gil releases_gil;
    module.def("prepare_to_start", &stream::prepare_to_start, releases_gil, "flowgraph"_a);
    module.def("has_stock_error", &stream::has_stock_error, releases_gil, "flowgraph"_a);
    module.def("check_not_inherited", &stream::check_not_inherited, "flowgraph"_a);
    module.def("is_any_flowgraph_running", &stream::is_any_flowgraph_running);
    module.def("supervise", &stream::supervise, releases_gil, "flowgraph"_a);
    module.def("rethrow_failure", &stream::rethrow_failure, "flowgraph"_a);
}
