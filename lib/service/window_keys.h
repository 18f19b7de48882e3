#pragma once

#include "decode/compose/windows/live_windows.h"
#include "service/served_decoder.h"

// From a served decoder's keys to its windows.

namespace gr::qec::service {

inline constexpr const char* sliding_window_name = "sliding_window";
/// Begins the name of each parameter that CUDA-Q's sliding_window passes on.
inline constexpr std::string_view inner_decoder_prefix = "inner_decoder_params.";

struct served_windows {
    decode::windows::request request;
    decode::windows::live_windows::limits limits;
};

inline bool has_windows(const decoder_setup& setup) {
    return setup.windows || setup.name == sliding_window_name;
}

/// Throws bad_parameter. The name of one of `setup.windows` begins with "windows.".
served_windows windows_of(const model& model, const decoder_setup& setup);

} // namespace gr::qec::service
