// Implements the public ring::routing_table, a set of named persistent kernels that exchange
// messages without a ring. It is a thin wrapper round a detail::device_table that has no routes.

#include "ring/dispatch/device_table.h"

namespace gr::qec::ring {

routing_table::builder& routing_table::builder::add(named_kernel kernel) {
    detail::check_name("kernel", kernel.name, detail::names_of(d_kernels));
    d_kernels.push_back(std::move(kernel));
    return *this;
}

routing_table routing_table::builder::build(gpu::device& device) const {
    return routing_table(std::make_unique<detail::device_table>(
        device, d_kernels, std::vector<detail::named_route>{}, nullptr));
}

routing_table::routing_table(std::unique_ptr<detail::device_table> table)
    : d_table(std::move(table)) {}
routing_table::routing_table(routing_table&&) noexcept = default;
routing_table& routing_table::operator=(routing_table&&) noexcept = default;
routing_table::~routing_table() = default;

void routing_table::start() { d_table->start(); }
void routing_table::stop(const std::string& name) { d_table->kernel(name).stop(); }
void routing_table::stop() { d_table->stop(); }

kernel_report routing_table::report(const std::string& name) const {
    const detail::control_block& control = d_table->kernel(name).control();
    return {gpu::kernel_state{detail::load_relaxed(control.state)},
            detail::load_relaxed(control.num_received), detail::load_relaxed(control.num_sent),
            detail::load_relaxed(control.num_pushed_back)};
}

} // namespace gr::qec::ring
