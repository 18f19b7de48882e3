// The message ports through which a block's settings change while it runs, and the reading of their
// messages. A message is a value, or a pair whose second half is one. So PDUs serve, and so do the
// messages of GNU Radio's Qt widgets.

#pragma once

#include "stream/block_lifecycle.h"
#include "stream/run_observer.h"

#include <fmt/format.h>

#include <stdexcept>
#include <vector>

namespace gr::qec {

/// Gives a block a message input that calls `handle`. If that throws, the flowgraph fails. A soak
/// drops the messages, because the item at which one takes effect differs from run to run.
inline void add_control_port(gr::block& block, const std::string& name,
                             std::function<void(const pmt::pmt_t& value)> handle) {
    block.message_port_register_in(pmt::mp(name));
    block.set_msg_handler(
        pmt::mp(name), [&block, handle = std::move(handle)](const pmt::pmt_t& message) {
            if (stream::current_observer())
                return;
            const auto apply = [&] { handle(pmt::is_pair(message) ? pmt::cdr(message) : message); };
            stream::block_lifecycle& lifecycle = *stream::block_lifecycle::of(block);
            // The base class of GPU blocks catches what their handlers throw.
            if (lifecycle.device() != nullptr)
                apply();
            else
                lifecycle.run_guarded(apply);
        });
}

/// Adds a port whose messages each hold a real number.
inline void add_number_port(gr::block& block, const std::string& name,
                            std::function<void(double)> set) {
    add_control_port(block, name, [name, set = std::move(set)](const pmt::pmt_t& value) {
        if (!pmt::is_real(value) && !pmt::is_integer(value) && !pmt::is_uint64(value))
            throw std::invalid_argument(fmt::format(
                "a message of {} must be a real number, or a pair that ends in one", name));
        set(pmt::is_uint64(value) ? static_cast<double>(pmt::to_uint64(value))
                                  : pmt::to_double(value));
    });
}

/// Adds a port whose messages each hold an f32vector or an f64vector.
inline void add_vector_port(gr::block& block, const std::string& name,
                            std::function<void(const std::vector<double>&)> set) {
    add_control_port(block, name, [name, set = std::move(set)](const pmt::pmt_t& value) {
        if (pmt::is_f64vector(value))
            return set(pmt::f64vector_elements(value));
        if (!pmt::is_f32vector(value))
            throw std::invalid_argument(fmt::format(
                "a message of {} must be an f32vector or an f64vector, or a PDU that holds one",
                name));
        const std::vector<float> values = pmt::f32vector_elements(value);
        set({values.begin(), values.end()});
    });
}

} // namespace gr::qec
