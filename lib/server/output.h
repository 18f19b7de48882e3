// This file declares how the server writes to standard output and standard error. A reader that has
// stopped reading them delays no ring, and cannot keep the server from exiting. Any thread may call
// these functions.

#pragma once

#include <string>

namespace gr::qec::server {

/// Queues a line for standard output, and returns without waiting. The newline is added.
void print_line(const std::string& line);
/// Queues a line as print_line() does, but drops it if too many lines are already waiting.
void print_droppable_line(const std::string& line);
/// Waits at most two seconds for the queued lines to be written, and warns of any that were not.
void finish_printing();

/// Writes "WARNING: " and the message to standard error, unless that stays full for a second.
void warn(const std::string& message);
/// Writes "ERROR: " and the message to standard error, unless that stays full for a second.
void print_error(const std::string& message);

} // namespace gr::qec::server
