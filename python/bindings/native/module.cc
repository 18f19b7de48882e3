// The entry point of the extension module `gr_qec._native`.

#include "native.h"

PYBIND11_MODULE(_native, module) {
    using namespace gr::qec::bindings;
#if PYBIND11_VERSION_MAJOR == 2 && PYBIND11_VERSION_MINOR < 12
    // This pybind11, which is the one that GNU Radio was built with, would misread NumPy 2's
    // arrays.
    if (!py::module_::import("numpy").attr("__version__").cast<std::string>().starts_with("1."))
        throw py::import_error("this build of gr-qec needs NumPy 1, as its GNU Radio does: "
                               "pip install 'numpy<2'");
#endif
    module.attr("version") = QEC_VERSION;
    module.attr("built_with_gnuradio") = QEC_WITH_GNURADIO != 0;
    bind_model(module);
    bind_decoding(module);
    bind_pipeline(module);
    bind_batch_learner(module);
    bind_devices(module);
    bind_text(module);
}
