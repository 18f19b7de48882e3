// Helpers for POSIX system calls: an owner for a file descriptor, and a way to report an errno.

#pragma once

#include <unistd.h>

#include <stdexcept>
#include <system_error>
#include <utility>

namespace gr::qec::ring {

/// Owns the descriptor of a file or a socket, and closes it. A negative number means none.
class file_descriptor {
public:
    explicit file_descriptor(int number = -1) : d_number(number) {}
    file_descriptor(file_descriptor&& other) noexcept
        : d_number(std::exchange(other.d_number, -1)) {}
    file_descriptor& operator=(file_descriptor&& other) noexcept {
        std::swap(d_number, other.d_number);
        return *this;
    }
    ~file_descriptor() {
        if (d_number >= 0)
            close(d_number);
    }

    int get() const { return d_number; }

private:
    int d_number;
};

/// Throws std::invalid_argument with the message "cannot <doing>: <the errno's text>". It is for
/// system calls that fail because of what the user asked for, such as a port that is in use.
[[noreturn]] inline void throw_for_errno(int error, const std::string& doing) {
    throw std::invalid_argument("cannot " + doing + ": " + std::generic_category().message(error));
}

} // namespace gr::qec::ring
