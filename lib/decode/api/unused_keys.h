#pragma once

#include "decode/api/decoder.h"

namespace gr::qec::decode {

struct unused_key {
    std::string name;
    /// Goes on from the name: "is not used ...".
    std::string why;
};

/// The given parameters that the others leave without an effect. Only CUDA-Q's keys for belief
/// propagation can be such. May throw bad_parameter.
std::vector<unused_key> unused_keys(const factory& kind, const parameter_map& given);

} // namespace gr::qec::decode
