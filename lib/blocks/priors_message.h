// Reads the messages that a block takes on its port "priors".

#pragma once

#include <pmt/pmt.h>

#include <stdexcept>
#include <vector>

namespace gr::qec {

/// Returns the probabilities in an f32vector or an f64vector, or in a PDU that holds one. Throws
/// std::invalid_argument for any other message.
inline std::vector<double> priors_of_message(const pmt::pmt_t& message) {
    const pmt::pmt_t vector = pmt::is_pair(message) ? pmt::cdr(message) : message;
    if (pmt::is_f64vector(vector))
        return pmt::f64vector_elements(vector);
    if (!pmt::is_f32vector(vector))
        throw std::invalid_argument(
            "a message of priors must be an f32vector or an f64vector, or a PDU that holds one");
    const std::vector<float> values = pmt::f32vector_elements(vector);
    return {values.begin(), values.end()};
}

} // namespace gr::qec
