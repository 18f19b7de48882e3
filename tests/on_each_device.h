// The fixture for C++ tests that run once on each back end.

#pragma once

#include "gpu/device.h"

#include <gtest/gtest.h>

namespace gr::qec::test {

/// A test that runs on the host back end and on CUDA. The CUDA run is skipped where there is no
/// GPU.
class on_each_device : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override {
        if (GetParam() == "cuda" && gpu::cuda_devices().count == 0)
            GTEST_SKIP() << "no GPU: " << gpu::cuda_devices().why_none;
    }

    /// Returns the device of the current run.
    static gpu::device& device() { return gpu::open_device(GetParam()); }
};

} // namespace gr::qec::test

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is declared
/// Declares a test suite whose TEST_P tests run with the parameters "host" and "cuda".
#define QEC_ON_EACH_DEVICE(suite)                                                                  \
    using suite = gr::qec::test::on_each_device;                                                   \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("host", "cuda"),                             \
                             [](const auto& instance) { return instance.param; })
// NOLINTEND(bugprone-macro-parentheses)
