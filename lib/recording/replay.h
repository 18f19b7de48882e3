// Plays a recording's calls against a decoding server, and compares the answers.

#pragma once

#include "recording/reader.h"

#include <functional>

namespace gr::qec::recording {

/// Where a replay sends its calls, and at what pace.
struct replay_options {
    /// The endpoint of each decoder that has calls.
    std::map<uint32_t, std::string> endpoints;
    /// Whether each call is sent as soon as the ring takes it, and not at its recorded time.
    bool is_flat_out = false;
    /// The seconds without a reply after which the replay fails.
    double timeout = 10;
    /// This is called a few times a second, and may end the replay by throwing.
    std::function<void()> while_playing;
};

/// A call whose answer is not the recorded one.
struct difference {
    uint32_t decoder;
    const recorded_call* recorded;
    int32_t status;
    bytes result;
};

/// How a replay's answers compared with the recorded ones, and how long they took.
struct replay_result {
    /// The recorded calls that were sent, and whose answers were compared.
    size_t num_compared = 0;
    size_t num_different = 0;
    /// The first few of those.
    std::vector<difference> differences;
    double seconds = 0;
    /// For each compared call, the seconds from when it was due until its reply came.
    std::vector<float> latencies;
};

/// Resets each decoder, and sends it its calls in their order. It leaves out the frames that
/// reached no decoder, and the calls from where one is missing until the decoder's state is known
/// again. Throws std::runtime_error if a reply is lost, and std::invalid_argument for a bad
/// endpoint or for slots that are too small.
QEC_API replay_result replay(const contents& recording, const replay_options& options);

} // namespace gr::qec::recording
