// This file implements the server's writes to standard output and standard error. Either may be a
// pipe that nobody reads any more. So lines for standard output go through a queue to a background
// thread, and writes to standard error give up after a timeout.

#include "server/output.h"

#include <fmt/format.h>

#include <poll.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace gr::qec::server {
namespace {

/// How long a warning, or each of the two waits at exit, waits for a slow reader.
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

/// A queue of lines, and the thread that writes them to standard output.
class printer {
public:
    /// Returns the only printer. It is never destroyed, because its thread may be stuck in a write
    /// when the process exits.
    static printer& instance() {
        static auto* const singleton = new printer();
        return *singleton;
    }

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
        d_changed.wait_for(lock, write_timeout, is_done);
        return d_num_dropped + d_lines.size() + (d_is_writing ? 1 : 0);
    }

private:
    struct line {
        std::string text;
        bool is_droppable;
    };

    printer() { std::thread(&printer::write_lines, this).detach(); }

    /// This is the thread's body. It never returns.
    void write_lines() {
        for (std::unique_lock lock(d_mutex);;) {
            d_changed.wait(lock, [this] { return !d_lines.empty(); });
            const line next = std::move(d_lines.front());
            d_lines.pop_front();
            d_is_writing = true;
            lock.unlock();
            write_line(STDOUT_FILENO, next.text, std::chrono::milliseconds(-1));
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

void print_line(const std::string& line) { printer::instance().add(line, false); }
void print_droppable_line(const std::string& line) { printer::instance().add(line, true); }

void finish_printing() {
    if (const size_t count = printer::instance().finish())
        warn(fmt::format("standard output was not read in time, so it lacks {} lines", count));
}

void warn(const std::string& message) {
    write_line(STDERR_FILENO, "WARNING: " + message, write_timeout);
}

void print_error(const std::string& message) {
    write_line(STDERR_FILENO, "ERROR: " + message, write_timeout);
}

} // namespace gr::qec::server
