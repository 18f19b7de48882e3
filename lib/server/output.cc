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

constexpr std::chrono::milliseconds patience{1000};
constexpr size_t most_waiting_lines = 1 << 16;

/// Gives up at an error, or once there has been no room for that long. A negative time is no limit.
void write_line(int stream, const std::string& line, std::chrono::milliseconds most_time) {
    const std::string whole = line + '\n';
    for (std::string_view left = whole; !left.empty();) {
        pollfd room{stream, POLLOUT, 0};
        const int num_ready = poll(&room, 1, static_cast<int>(most_time.count()));
        const ssize_t count = num_ready > 0 ? write(stream, left.data(), left.size()) : -1;
        if (num_ready == 0 || (count < 0 && errno != EINTR && errno != EAGAIN))
            return;
        left.remove_prefix(std::max<ssize_t>(count, 0));
    }
}

class printer {
public:
    /// It is never destroyed, since its thread may be stuck in a write at the exit.
    static printer& the_one() {
        static auto* const instance = new printer();
        return *instance;
    }

    void add(const std::string& text, bool is_spare) {
        const std::lock_guard lock(d_mutex);
        if (is_spare && d_lines.size() >= most_waiting_lines)
            ++d_num_dropped;
        else
            d_lines.push_back({text, is_spare});
        d_changed.notify_all();
    }

    /// Returns how many lines were not written.
    size_t finish() {
        std::unique_lock lock(d_mutex);
        const auto is_done = [this] { return d_lines.empty() && !d_is_writing; };
        d_changed.wait_for(lock, patience, is_done);
        d_num_dropped += std::erase_if(d_lines, [](const line& each) { return each.is_spare; });
        d_changed.wait_for(lock, patience, is_done);
        return d_num_dropped + d_lines.size() + (d_is_writing ? 1 : 0);
    }

private:
    struct line {
        std::string text;
        bool is_spare;
    };

    printer() { std::thread(&printer::write_lines, this).detach(); }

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
    bool d_is_writing = false;
    size_t d_num_dropped = 0;
};

} // namespace

void print_line(const std::string& line) { printer::the_one().add(line, false); }
void print_spare_line(const std::string& line) { printer::the_one().add(line, true); }

void finish_printing() {
    if (const size_t count = printer::the_one().finish())
        warn(fmt::format("standard output was not read in time, so it lacks {} lines", count));
}

void warn(const std::string& message) {
    write_line(STDERR_FILENO, "WARNING: " + message, patience);
}

void print_error(const std::string& message) {
    write_line(STDERR_FILENO, "ERROR: " + message, patience);
}

} // namespace gr::qec::server
