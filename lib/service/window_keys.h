// This file translates a served decoder's configuration keys into a request for window decoding.
// They are either our keys under `windows`, or the parameters of CUDA-Q's decoder type
// sliding_window.

#pragma once

#include "decode/compose/windows/live_windows.h"
#include "service/served_decoder.h"

namespace gr::qec::service {

/// The name of CUDA-Q's decoder type that runs another decoder in sliding windows.
inline constexpr const char* sliding_window_name = "sliding_window";
/// This begins the name of each parameter that sliding_window passes on to that other decoder.
inline constexpr std::string_view inner_decoder_prefix = "inner_decoder_params.";

/// How to plan a served decoder's windows, and the threads and backlog with which to run them.
struct served_windows {
    decode::windows::request request;
    decode::windows::live_windows::limits limits;
};

/// Returns whether the setup asks for windows of either sort.
inline bool has_windows(const decoder_setup& setup) {
    return setup.windows || setup.name == sliding_window_name;
}

/// Reads and checks the setup's window keys, without planning anything. Throws bad_parameter, whose
/// name begins with "windows." if the culprit is one of `setup.windows`.
served_windows windows_of(const model& model, const decoder_setup& setup);

} // namespace gr::qec::service
