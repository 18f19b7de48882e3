#pragma once

#include "gpu/arena.h"
#include "gpu/persistent/kernel.h"
#include "ring/dispatch/table_layout.h"

#include <gnuradio/qec/ring/mailbox.h>

namespace gr::qec::ring::detail {

/// A routing table on a device: a ring's routes, named kernels, or both.
class device_table {
public:
    device_table(gpu::device& device, const std::vector<named_kernel>& kernels,
                 const std::vector<named_route>& routes, const gpu::error_handler& on_error);

    const table_view& view() const { return d_view; }

    void start();
    void stop();
    gpu::resident& kernel(const std::string& name) const;

private:
    gpu::arena d_memory;
    table_view d_view{};
    std::vector<std::string> d_names;
    std::vector<kernel_arguments> d_arguments;
    std::vector<std::unique_ptr<gpu::resident>> d_kernels;
};

std::vector<std::string> names_of(const std::vector<named_kernel>& kernels);

} // namespace gr::qec::ring::detail
