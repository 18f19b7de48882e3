// Writes a recording on a thread of its own, so that whoever supplies the records never waits for
// the disk.

#pragma once

#include "recording/rotating_file.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>

namespace gr::qec::recording {

/// What a writer has done so far.
struct writer_counts {
    uint64_t num_written = 0;
    uint64_t num_dropped = 0;
    uint64_t num_bytes = 0;
    /// Why calls were last dropped. It is empty if none were.
    std::string cause;
};

/// Queues records, and writes them to rotating files. It starts each file with what a reader needs
/// to make sense of that file alone. Calls that the disk does not take are dropped and counted. Any
/// thread may use it.
class writer {
public:
    /// Opens the file, and throws std::invalid_argument if it cannot. `start_time` identifies the
    /// run. The thread shares the object, because it may still be stuck in a write at the end.
    static std::shared_ptr<writer> start(const file_options& options, uint64_t start_time);

    /// Sets the record that describes a decoder from now on.
    void describe(uint32_t id, uint64_t time, const decoder_record& decoder);
    /// Throws std::invalid_argument if the descriptions so far would fill over half of each file.
    void check_file_size() const;
    /// Queues whole `call` records, or drops them if too much is waiting.
    void add_calls(bytes records, uint64_t num_calls);
    /// Counts calls that were lost before they got here.
    void add_dropped(uint64_t num_calls, const char* cause);

    /// Ends the thread, once it has written all that is queued. After a second it stops waiting for
    /// that, and counts the rest as dropped.
    void finish();
    writer_counts counts() const;

private:
    /// Encoded records that wait to be written, and the number of calls among them.
    struct batch {
        bytes records;
        uint64_t num_calls;
    };

    writer(const file_options& options, uint64_t start_time);

    /// This is the thread's body.
    void write_batches();
    /// Writes the batch's records, and takes those that are written out of `num_calls`.
    void write_batch(batch& calls);
    /// Writes the records other than calls that the newest file lacks.
    void write_context();
    /// Counts dropped calls. The caller holds the mutex.
    void drop(uint64_t num_calls, std::string cause);

    const uint64_t d_max_file_bytes;
    const uint64_t d_start_time;

    // Only the thread uses these.
    rotating_file d_file;
    uint64_t d_num_files = 0;
    bool d_file_has_calls = false;
    /// The `decoder` records and the count of dropped calls that the newest file has.
    std::map<uint32_t, std::shared_ptr<const bytes>> d_written_decoders;
    uint64_t d_written_num_dropped = 0;

    /// It guards the remaining fields.
    mutable std::mutex d_mutex;
    std::condition_variable d_changed;
    std::map<uint32_t, std::shared_ptr<const bytes>> d_decoders;
    std::deque<batch> d_queue;
    size_t d_num_queued_bytes = 0;
    /// The calls that are queued or being written.
    uint64_t d_num_pending = 0;
    writer_counts d_counts;
    bool d_is_finishing = false;
    bool d_has_finished = false;
};

/// Returns the nanoseconds since 1970.
uint64_t wall_clock_time();

} // namespace gr::qec::recording
