// This file declares what --record turns on: a thread that follows the logs of all dispatchers, and
// passes their calls to the writer of a recording.

#pragma once

#include "recording/writer.h"
#include "server/decoder_blocks.h"
#include "server/deployment.h"

#include <thread>

namespace gr::qec::server {

/// Records every frame that the server's rings read, with its reply. A dispatcher only writes to
/// its log in memory, after the reply, and waits for nothing here.
class recorder {
public:
    /// Opens the file, and has the rings keep logs, so they must not have started. Throws
    /// std::invalid_argument if it cannot record there. The arguments must outlive this object.
    recorder(const recording::file_options& options, const deployment& plan,
             const std::vector<decoder_blocks>& decoders);
    recorder(const recorder&) = delete;
    recorder& operator=(const recorder&) = delete;
    ~recorder() { finish(); }

    /// Starts following the logs. Call it once the rings have started.
    void start();
    /// Records what the decoder with that index is now, after it has been replaced that many times.
    void describe(size_t index, uint32_t num_reloads);
    /// Writes the calls that are left. Call it once the rings have stopped.
    void finish();

    /// Any thread may call this.
    recording::writer_counts counts() const { return d_writer->counts(); }

private:
    /// The log of one dispatcher.
    struct source {
        ring::trace_reader reader;
        /// The decoder that owns its ring.
        uint32_t ring;
        /// Whether its times are those of a GPU's clock, and what must be added to them to get the
        /// host's steady clock.
        bool has_own_clock;
        int64_t clock_offset = 0;
        /// The host's time just before the log was last found to be empty.
        uint64_t emptied_at = 0;
    };

    /// Moves the new calls of all logs to the writer, and returns how many there were.
    size_t collect();
    /// Returns the time on the host's steady clock at which a dispatcher read a request.
    static uint64_t host_time_of(const ring::detail::log_entry& entry, source& from);
    /// Returns a call's number among those of its decoder, or 0 if it reached none.
    uint64_t number_of(const ring::trace_reader::record& call);

    const deployment& d_plan;
    const std::vector<decoder_blocks>& d_decoders;
    const std::shared_ptr<recording::writer> d_writer;

    // Only the thread uses these two.
    std::vector<source> d_sources;
    /// The number of the latest call that was seen of each decoder.
    std::map<uint64_t, uint64_t> d_latest_numbers;
    std::jthread d_thread;
};

} // namespace gr::qec::server
