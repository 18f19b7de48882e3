// Implements the thread that writes a recording, and the bounded queue in front of it.

#include "recording/writer.h"

#include <fmt/format.h>

#include <cstring>
#include <thread>
#include <utility>

namespace gr::qec::recording {
namespace {

/// This much bridges a stall of the disk, of about half a second at a million calls a second.
constexpr size_t max_queued_bytes = size_t{64} << 20;
constexpr const char* slow_disk = "the disk does not keep up";

uint32_t size_of_record(const uint8_t* record) {
    record_header header{};
    std::memcpy(&header, record, sizeof(header));
    return header.num_bytes;
}

} // namespace

uint64_t wall_clock_time() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

writer::writer(const file_options& options, uint64_t start_time)
    : d_max_file_bytes(options.max_file_bytes), d_start_time(start_time), d_file(options) {}

std::shared_ptr<writer> writer::start(const file_options& options, uint64_t start_time) {
    std::shared_ptr<writer> result(new writer(options, start_time));
    std::thread(&writer::write_batches, result).detach();
    return result;
}

/// Sets the record that describes a decoder from now on.
void writer::describe(uint32_t id, uint64_t time, const decoder_record& decoder) {
    auto record = std::make_shared<bytes>();
    append_decoder(*record, id, time, decoder);
    const std::lock_guard lock(d_mutex);
    d_decoders.insert_or_assign(id, std::move(record));
    // An empty batch makes the thread write the description, even if no call follows.
    if (d_queue.empty())
        d_queue.emplace_back();
    d_changed.notify_all();
}

/// Throws std::invalid_argument if the descriptions so far would fill over half of each file.
void writer::check_file_size() const {
    const std::lock_guard lock(d_mutex);
    size_t total = 0;
    for (const auto& [id, record] : d_decoders)
        total += record->size();
    if (2 * total > d_max_file_bytes)
        throw std::invalid_argument(
            fmt::format("each file of the recording starts with {} bytes that describe the "
                        "decoders, so --record-size must be at least {}",
                        total, 2 * total));
}

void writer::add_calls(bytes records, uint64_t num_calls) {
    const std::lock_guard lock(d_mutex);
    if (d_num_queued_bytes > max_queued_bytes)
        return drop(num_calls, slow_disk);
    d_num_queued_bytes += records.capacity() + sizeof(batch);
    d_num_pending += num_calls;
    d_queue.push_back({std::move(records), num_calls});
    d_changed.notify_all();
}

/// Counts calls that were lost before they got here.
void writer::add_dropped(uint64_t num_calls, const char* cause) {
    const std::lock_guard lock(d_mutex);
    drop(num_calls, cause);
}

/// Counts dropped calls.
void writer::drop(uint64_t num_calls, std::string cause) {
    d_counts.num_dropped += num_calls;
    d_counts.cause = std::move(cause);
}

writer_counts writer::counts() const {
    const std::lock_guard lock(d_mutex);
    return d_counts;
}

void writer::finish() {
    std::unique_lock lock(d_mutex);
    if (std::exchange(d_is_finishing, true))
        return;
    d_queue.emplace_back();
    d_changed.notify_all();
    if (!d_changed.wait_for(lock, std::chrono::seconds(1), [this] { return d_has_finished; }))
        drop(d_num_pending, slow_disk);
    d_has_finished = true;
}

void writer::write_batches() {
    std::unique_lock lock(d_mutex);
    while (!d_has_finished && !(d_is_finishing && d_queue.empty())) {
        d_changed.wait(lock, [this] { return !d_queue.empty(); });
        batch calls = std::move(d_queue.front());
        d_queue.pop_front();
        const uint64_t num_calls = calls.num_calls;
        lock.unlock();
        std::string error;
        try {
            write_batch(calls);
        } catch (const std::exception& failure) {
            error = failure.what();
        }
        lock.lock();
        if (num_calls > 0)
            d_num_queued_bytes -= calls.records.capacity() + sizeof(batch);
        if (d_has_finished)
            return;
        d_num_pending -= num_calls;
        d_counts.num_written += num_calls - calls.num_calls;
        if (calls.num_calls > 0)
            drop(calls.num_calls, error);
    }
    d_has_finished = true;
    d_changed.notify_all();
}

void writer::write_batch(batch& calls) {
    d_file.reopen_if_lost();
    write_context();
    for (byte_span rest = calls.records; !rest.empty();) {
        // A file takes at least one call, however long that is.
        size_t num_bytes = 0;
        size_t count = 0;
        for (; num_bytes < rest.size(); ++count) {
            const size_t end = num_bytes + size_of_record(&rest[num_bytes]);
            if (end > d_file.free_bytes() && (d_file_has_calls || count > 0))
                break;
            num_bytes = end;
        }
        if (count == 0) {
            d_file.rotate();
            write_context();
            continue;
        }
        d_file.append(rest.first(num_bytes));
        d_file_has_calls = true;
        calls.num_calls -= count;
        rest = rest.subspan(num_bytes);
        const std::lock_guard lock(d_mutex);
        d_counts.num_bytes += num_bytes;
    }
}

/// Writes the records other than calls that the newest file lacks.
void writer::write_context() {
    std::unique_lock lock(d_mutex);
    const auto decoders = d_decoders;
    const uint64_t num_dropped = d_counts.num_dropped;
    lock.unlock();

    const auto missing_records = [&] {
        const bool is_new = d_file.size() == 0;
        bytes records;
        if (is_new) {
            const file_header header;
            records.assign(bytes_of(header).begin(), bytes_of(header).end());
            append_record(records, record_kind::start, 0, d_start_time,
                          {bytes_of(start_fields{d_num_files})});
        }
        for (const auto& [id, record] : decoders)
            if (is_new || d_written_decoders[id] != record)
                records.insert(records.end(), record->begin(), record->end());
        if (num_dropped > (is_new ? 0 : d_written_num_dropped))
            append_record(records, record_kind::dropped, 0, wall_clock_time(),
                          {bytes_of(dropped_fields{num_dropped})});
        return records;
    };
    bytes records = missing_records();
    if (d_file.size() > 0 && records.size() > d_file.free_bytes()) {
        d_file.rotate();
        records = missing_records();
    }
    const bool is_new = d_file.size() == 0;
    d_file.append(records);
    d_num_files += is_new ? 1 : 0;
    d_file_has_calls = d_file_has_calls && !is_new;
    d_written_decoders = decoders;
    d_written_num_dropped = num_dropped;
    lock.lock();
    d_counts.num_bytes += records.size();
}

} // namespace gr::qec::recording
