// What a recorded call did to its decoder, as far as the request and the reply show it. A recording
// may start in the middle of a shot, or lack some calls. Those who follow a decoder's state use
// this to find the next point at which that state is known.

#pragma once

#include "recording/reader.h"
#include "service/wire.h"

#include <cstring>

namespace gr::qec::recording {

/// Returns the start of a call's payload as one of the structs of service/wire.h. Fields that the
/// payload is too short for are 0.
template <class Header>
Header payload_header(const recorded_call& call) {
    Header header{};
    std::memcpy(&header, call.args.data(), std::min(sizeof(header), call.args.size()));
    return header;
}

/// Returns whether the call is a get that returned the corrections.
inline bool gave_corrections(const recorded_call& call) {
    return call.status == service::status::ok &&
           (call.function_id == service::get_id || call.function_id == service::gap_id);
}

inline bool has_reset(const recorded_call& call) { return (call.effects & reset_decoder) != 0; }
inline bool has_ended_shot(const recorded_call& call) { return (call.effects & ended_shot) != 0; }

/// Returns whether the call shows that its decoder is between two shots, and all that it holds.
inline bool is_between_shots(const recorded_call& call, const decoder_record& decoder) {
    return has_reset(call) || (gave_corrections(call) && call.function_id == service::get_id &&
                               decoder.fields.has_windows == 0);
}

} // namespace gr::qec::recording
