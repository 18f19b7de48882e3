// Implements input_file, a file or pipe of shots that a thread can read ahead of the pipeline.
// Shots that are read ahead pass through a circular buffer. A shot is a pair of rows: its bits, and
// any observables that are appended to them. The subsample is an evenly spaced few of the detector
// shots read so far, which are kept so that they can be checked against the model.

#include "pipeline/input_file.h"

#include "gpu/host_memory.h"
#include "util/bits.h"

#include <algorithm>

namespace gr::qec::pipeline {
namespace {

/// The circular buffer has about this size, but no more than this many shots.
constexpr size_t read_ahead_bytes = 16 << 20;
constexpr size_t max_read_ahead_shots = 1 << 21;
/// A decoder that takes fewer shots at a time is slow. Reading ahead of it fills the subsample, so
/// that shots which are noise are found out before hours have gone into them.
constexpr size_t min_direct_shots = 256;

} // namespace

input_file::input_file(const std::string& path, size_t num_bits, const std::string& format,
                       const std::string& kind, size_t num_appended, uint64_t max_shots)
    : d_reader(path, parse_shot_format(format), {num_bits, dets_prefix(kind), num_appended}),
      d_sizes{util::item_bytes(num_bits), util::packed_bytes(num_appended)}, d_max_shots(max_shots),
      d_keeps_subsample(kind == "detectors"), d_subsample(d_sizes.first),
      d_capacity(std::min(1 + read_ahead_bytes / (d_sizes.first + d_sizes.second),
                          max_read_ahead_shots)) {}

input_file::~input_file() { stop_reading_ahead(); }

/// Starts the thread that reads ahead, unless that has begun.
void input_file::read_ahead() {
    if (d_buffer)
        return;
    d_buffer = gpu::allocate_host(d_capacity * (d_sizes.first + d_sizes.second));
    d_num_buffered = d_num_taken = d_reader.num_shots();
    d_thread = std::thread([this] { fill_buffer(); });
}

void input_file::stop_reading_ahead() {
    if (!d_thread.joinable())
        return;
    {
        const std::lock_guard lock(d_mutex);
        d_is_stopping = true;
    }
    d_changed.notify_all();
    d_thread.join();
}

/// Reads from the file itself, up to the limit on shots, and returns how many it read.
size_t input_file::read_file(const row_pair& to, size_t max_shots, const stop_check& stop) {
    max_shots = std::min<uint64_t>(max_shots, d_max_shots - d_reader.num_shots());
    const size_t count = max_shots == 0 ? 0 : d_reader.read(to.first, to.second, max_shots, stop);
    if (d_keeps_subsample)
        d_subsample.add(to.first, count);
    return count;
}

/// Returns the addresses of a shot's rows in the circular buffer.
row_pair input_file::buffered(uint64_t shot) const {
    const size_t row = shot % d_capacity;
    uint8_t* appended = d_buffer.get() + d_capacity * d_sizes.first;
    return {d_buffer.get() + row * d_sizes.first,
            d_sizes.second == 0 ? nullptr : appended + row * d_sizes.second};
}

/// Runs on the thread that reads ahead, until the file ends or fails, or the thread is stopped.
void input_file::fill_buffer() {
    std::unique_lock lock(d_mutex);
    while (!d_has_ended) {
        d_changed.wait(lock,
                       [&] { return d_is_stopping || d_num_buffered - d_num_taken < d_capacity; });
        if (d_is_stopping)
            return;
        // A read takes only a part of the buffer, so that the caller has shots meanwhile.
        const uint64_t next = d_num_buffered;
        const size_t free_shots = std::min({d_capacity - (next - d_num_taken),
                                            d_capacity - next % d_capacity, 1 + d_capacity / 16});
        lock.unlock();
        size_t count = 0;
        std::exception_ptr failure;
        try {
            count = read_file(buffered(next), free_shots, [this] { return d_is_stopping.load(); });
        } catch (...) {
            failure = std::current_exception();
        }
        lock.lock();
        d_num_buffered += count;
        d_has_ended = count == 0;
        d_failure = failure;
        d_changed.notify_all();
    }
}

/// Gives the caller its next shots, from the circular buffer if there is one, and returns how many.
size_t input_file::read(const row_pair& to, size_t max_shots, const stop_check& stop) {
    if (!d_reader.source().identity() || max_shots < min_direct_shots)
        read_ahead();
    if (!d_buffer)
        return read_file(to, max_shots, stop);

    std::unique_lock lock(d_mutex);
    while (d_num_buffered == d_num_taken) {
        if (d_failure)
            std::rethrow_exception(d_failure);
        if (d_has_ended || stop())
            return 0;
        d_changed.wait_for(lock, std::chrono::milliseconds(50));
    }
    const uint64_t next = d_num_taken;
    const size_t count =
        std::min({max_shots, d_num_buffered - next, d_capacity - next % d_capacity});
    lock.unlock();
    std::copy_n(buffered(next).first, count * d_sizes.first, to.first);
    std::copy_n(buffered(next).second, count * d_sizes.second, to.second);
    lock.lock();
    d_num_taken += count;
    d_changed.notify_all();
    return count;
}

/// Returns whether reading ahead has met the end, or an error, after at most that many shots.
bool input_file::ends_within(uint64_t num_shots) const {
    const std::lock_guard lock(d_mutex);
    return d_has_ended && d_num_buffered <= num_shots;
}

void input_file::rethrow_failure() const {
    const std::lock_guard lock(d_mutex);
    if (d_failure)
        std::rethrow_exception(d_failure);
}

/// Reads the rest of the file, but gives up on a pipe or a device after `seconds`. Returns the
/// number of shots, and whether that is all.
std::pair<uint64_t, bool> input_file::count_shots_within(double seconds) {
    stop_reading_ahead();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    d_reader.skip_rest([&] { return std::chrono::steady_clock::now() > deadline; });
    return {d_reader.num_shots(), d_reader.at_end()};
}

} // namespace gr::qec::pipeline
