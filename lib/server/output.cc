// This file implements the server's writes to standard output and standard error. Either may be a
// pipe that nobody reads any more. So the lines of each go through a queue to a background thread.

#include "server/output.h"

#include "stream/log.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace gr::qec::server {
namespace {

/// How long each of the waits at exit waits for a slow reader.
constexpr std::chrono::milliseconds write_timeout{1000};
/// Droppable lines are discarded while this many lines are waiting.
constexpr size_t max_queued_lines = 1 << 16;

/// Writes a line and a newline to a file descriptor. It gives up at an error, or when the
/// descriptor has not been writable for `timeout`. A negative timeout means no limit.
void write_line(int stream, const std::string& line, std::chrono::milliseconds timeout) {
    const std::string terminated = line + '\n';
    for (std::string_view unwritten = terminated; !unwritten.empty();) {
        pollfd writable{stream, POLLOUT, 0};
        const int num_ready = poll(&writable, 1, static_cast<int>(timeout.count()));
        const ssize_t count =
            num_ready > 0 ? write(stream, unwritten.data(), unwritten.size()) : -1;
        if (num_ready == 0 || (count < 0 && errno != EINTR && errno != EAGAIN))
            return;
        unwritten.remove_prefix(std::max<ssize_t>(count, 0));
    }
}

/// A queue of lines, and the thread that writes them to a standard stream.
class printer {
public:
    /// Returns a stream's only printer. It is never destroyed, because its thread may be stuck in a
    /// write when the process exits.
    template <int Stream>
    static printer& of() {
        static auto* const singleton = new printer(Stream);
        return *singleton;
    }

    /// Queues a line. One that is droppable is only counted if the queue is full.
    void add(const std::string& text, bool is_droppable) {
        const std::lock_guard lock(d_mutex);
        if (is_droppable && d_lines.size() >= max_queued_lines)
            ++d_num_dropped;
        else
            d_lines.push_back({text, is_droppable});
        d_changed.notify_all();
    }

    /// Waits for the queue to empty. After one timeout it discards the droppable lines, and waits
    /// once more for the rest. Returns how many lines were never written.
    size_t finish() {
        std::unique_lock lock(d_mutex);
        const auto is_done = [this] { return d_lines.empty() && !d_is_writing; };
        d_changed.wait_for(lock, write_timeout, is_done);
        d_num_dropped +=
            std::erase_if(d_lines, [](const line& queued) { return queued.is_droppable; });
        if (!d_lines.empty())
            d_changed.wait_for(lock, write_timeout, is_done);
        return std::exchange(d_num_dropped, 0) + d_lines.size() + (d_is_writing ? 1 : 0);
    }

private:
    /// A line that waits to be written.
    struct line {
        std::string text;
        bool is_droppable;
    };

    explicit printer(int stream) { std::thread(&printer::write_lines, this, stream).detach(); }

    /// This is the thread's body. It never returns.
    void write_lines(int stream) {
        for (std::unique_lock lock(d_mutex);;) {
            d_changed.wait(lock, [this] { return !d_lines.empty(); });
            const line next = std::move(d_lines.front());
            d_lines.pop_front();
            d_is_writing = true;
            lock.unlock();
            write_line(stream, next.text, std::chrono::milliseconds(-1));
            lock.lock();
            d_is_writing = false;
            d_changed.notify_all();
        }
    }

    std::mutex d_mutex;
    std::condition_variable d_changed;
    std::deque<line> d_lines;
    /// Whether the thread has taken a line from the queue and not yet finished writing it.
    bool d_is_writing = false;
    size_t d_num_dropped = 0;
};

} // namespace

void print_line(const std::string& line) { printer::of<STDOUT_FILENO>().add(line, false); }
void print_droppable_line(const std::string& line) { printer::of<STDOUT_FILENO>().add(line, true); }

void finish_printing() {
    if (const size_t count = printer::of<STDOUT_FILENO>().finish())
        warn(fmt::format("standard output was not read in time, so it lacks {} lines", count));
    printer::of<STDERR_FILENO>().finish();
}

void print_log_line(const std::string& line) {
    using namespace std::chrono;
    const system_clock::time_point now = system_clock::now();
    const auto fraction = duration_cast<milliseconds>(now.time_since_epoch() % seconds(1));
    printer::of<STDERR_FILENO>().add(fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}Z {}",
                                                 fmt::gmtime(system_clock::to_time_t(now)),
                                                 fraction.count(), line),
                                     true);
}

void warn(const std::string& message) {
    printer::of<STDERR_FILENO>().add("WARNING: " + message, true);
}
void log_info(const std::string& message) { stream::log("server", spdlog::level::info, message); }
void log_warning(const std::string& message) {
    stream::log("server", spdlog::level::warn, message);
}
void log_error(const std::string& message) { stream::log("server", spdlog::level::err, message); }

void print_error(const std::string& message) {
    finish_printing();
    write_line(STDERR_FILENO, "ERROR: " + message, write_timeout);
}

} // namespace gr::qec::server
