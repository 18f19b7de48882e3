#pragma once

#include <string>

// The server's standard streams. A reader that has stopped holds up neither a ring nor the exit.

namespace gr::qec::server {

/// Queues a line for standard output.
void print_line(const std::string& line);
/// The same, but it is dropped if too many lines wait.
void print_droppable_line(const std::string& line);
/// Waits at most two seconds for the lines, and warns of those that were dropped.
void finish_printing();

/// On standard error, unless that stays full for a second.
void warn(const std::string& message);
void print_error(const std::string& message);

} // namespace gr::qec::server
