// Runs FFTs with cuFFT, which is opened when the first plan is made.

#include "gpu/fft_plan.h"

#include "gpu/cuda/toolkit_library.h"

#include <cufft.h>
#include <fmt/format.h>

namespace gr::qec::gpu {
namespace {

/// Returns the open cuFFT library. Throws std::runtime_error if it is not installed.
const toolkit_library& cufft_library() {
    static const toolkit_library library(fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR));
    if (library.handle == nullptr)
        throw std::runtime_error("an FFT on a GPU needs the CUDA toolkit's cuFFT, but " +
                                 library.why_absent);
    return library;
}

#define QEC_CUFFT(name) QEC_TOOLKIT_FUNCTION(cufft_library(), name)

/// Throws std::runtime_error unless a call succeeded. `doing` completes "cuFFT error N while ...".
void check_cufft(cufftResult status, std::string_view doing) {
    if (status != CUFFT_SUCCESS)
        throw std::runtime_error(
            fmt::format("cuFFT error {} while {}", static_cast<int>(status), doing));
}

/// Owns one of cuFFT's plans.
struct cufft_handle {
    cufftHandle value = 0;

    cufft_handle() { check_cufft(QEC_CUFFT(cufftCreate)(&value), "creating a plan"); }
    cufft_handle(const cufft_handle&) = delete;
    cufft_handle& operator=(const cufft_handle&) = delete;
    ~cufft_handle() { QEC_CUFFT(cufftDestroy)(value); }
};

/// Always transforms as many rows as were planned. cuFFT may round differently in a plan for
/// another count, and a row's result must not depend on its batch.
class cufft_plan final : public fft_plan {
public:
    cufft_plan(device& gpu, int size, int num_rows, bool is_forward)
        : d_direction(is_forward ? CUFFT_FORWARD : CUFFT_INVERSE) {
        const std::string doing = fmt::format("planning transforms of {} numbers", size);
        size_t scratch_bytes = 0;
        check_cufft(QEC_CUFFT(cufftSetAutoAllocation)(d_handle.value, 0), doing);
        check_cufft(
            QEC_CUFFT(cufftMakePlan1d)(d_handle.value, size, CUFFT_C2C, num_rows, &scratch_bytes),
            doing);
        d_scratch = gpu.allocate(scratch_bytes);
        check_cufft(QEC_CUFFT(cufftSetWorkArea)(d_handle.value, d_scratch.get()), doing);
    }

    void enqueue(queue& on, const void* in, void* out, size_t /*num_rows*/) override {
        check_cufft(d_set_stream(d_handle.value, on.stream()), "choosing a stream");
        // A complex transform between two arrays leaves its input as it is.
        check_cufft(d_execute(d_handle.value, static_cast<cufftComplex*>(const_cast<void*>(in)),
                              static_cast<cufftComplex*>(out), d_direction),
                    "launching a transform");
    }

private:
    decltype(cufftSetStream)* const d_set_stream = QEC_CUFFT(cufftSetStream);
    decltype(cufftExecC2C)* const d_execute = QEC_CUFFT(cufftExecC2C);
    const int d_direction;
    memory d_scratch;
    cufft_handle d_handle;
};

} // namespace

std::unique_ptr<fft_plan> make_cufft_plan(device& gpu, int size, int num_rows, bool is_forward) {
    gpu.activate();
    return std::make_unique<cufft_plan>(gpu, size, num_rows, is_forward);
}

} // namespace gr::qec::gpu
