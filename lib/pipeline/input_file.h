// A file or pipe of shots as a pipeline reads it.

#pragma once

#include "gpu/device.h"
#include "model/io/shot_reader.h"
#include "model/io/shot_subsample.h"

#include <atomic>
#include <condition_variable>
#include <thread>

namespace gr::qec::pipeline {

/// Two arrays that have a row for each shot of a batch. One whose rows have no bytes is null.
struct row_pair {
    uint8_t* first = nullptr;
    uint8_t* second = nullptr;
};

/// The bytes in a row of each array of a row_pair.
struct row_sizes {
    size_t first = 0;
    size_t second = 0;
};

/// A shot_reader that can read ahead of its caller, on a thread of its own and in bounded memory.
///
/// A pipe is always read ahead, because one program may write several of a job's pipes, and would
/// block on this one while the job waits for another. One thread at a time may call read().
class QEC_API input_file {
public:
    /// The first five arguments are those of the block shot_file_source. It gives at most
    /// `max_shots` shots. Throws what shot_reader's constructor does.
    input_file(const std::string& path, size_t num_bits, const std::string& format,
               const std::string& kind, size_t num_appended, uint64_t max_shots);
    ~input_file();

    /// The sizes of a shot's bits, and of its appended observables.
    const row_sizes& sizes() const { return d_sizes; }

    /// Starts to read ahead, unless that has begun.
    void read_ahead();

    /// Has the contract of shot_reader::read(). A `stop` that is true at once takes only the shots
    /// that have been read ahead.
    size_t read(const row_pair& to, size_t max_shots, const stop_check& stop);

    /// Returns whether reading ahead has met the end, or an error, after at most that many shots.
    bool ends_within(uint64_t num_shots) const;
    /// Throws the error that reading ahead has met, if any.
    void rethrow_failure() const;

    /// Returns evenly spaced shots of those read so far, if they are detectors. Any thread may ask.
    std::vector<uint8_t> subsample() const { return d_subsample.shots(); }

    /// Reads the rest of the file, beyond `max_shots` too, but gives up on a pipe or a device after
    /// `seconds`. Returns the number of shots, and whether that is all. No read() may follow.
    std::pair<uint64_t, bool> count_shots_within(double seconds);

private:
    /// Reads from the file itself, up to the limit on shots.
    size_t read_file(const row_pair& to, size_t max_shots, const stop_check& stop);
    /// The body of the thread, which fills the circular buffer.
    void fill_buffer();
    /// Returns the place of a shot in the circular buffer.
    row_pair buffered(uint64_t shot) const;
    /// Ends the thread that reads ahead, if there is one, and waits for it.
    void stop_reading_ahead();

    shot_reader d_reader;
    const row_sizes d_sizes;
    const uint64_t d_max_shots;
    const bool d_keeps_subsample;
    shot_subsample d_subsample;

    /// The circular buffer holds this many shots' bits, and then their appended observables.
    const size_t d_capacity;
    gpu::memory d_buffer;
    std::thread d_thread;
    std::atomic<bool> d_is_stopping = false;

    /// This guards the members below it.
    mutable std::mutex d_mutex;
    std::condition_variable d_changed;
    /// The shots that have been put into the buffer, and those that have been taken out.
    uint64_t d_num_buffered = 0;
    uint64_t d_num_taken = 0;
    bool d_has_ended = false;
    std::exception_ptr d_failure;
};

} // namespace gr::qec::pipeline
