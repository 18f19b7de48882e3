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
/// Waits a few seconds at most for the queued lines to be written, and warns of any that were not.
void finish_printing();

/// Queues a line for standard error, after the time. It is dropped if too many are already waiting.
void print_log_line(const std::string& line);
/// Queues "WARNING: " and the message, with no time and whatever the log's level is. Scripts look
/// for those lines, which the server writes only as it starts and stops.
void warn(const std::string& message);
/// These write to GNU Radio's log, in the name of the server.
void log_info(const std::string& message);
void log_warning(const std::string& message);
void log_error(const std::string& message);
/// Calls finish_printing(), and then writes "ERROR: " and the message to standard error, unless
/// that stays full for a second. It is for the error with which the server exits.
void print_error(const std::string& message);

} // namespace gr::qec::server
