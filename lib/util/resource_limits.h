// Finds how much memory and CPU time this process may use, which in a container is less than the
// machine has. Work that would not fit is refused before it starts, since Linux does not refuse the
// allocations: it kills the process when their pages are used.

#pragma once

#include <gnuradio/qec/api.h>

#include <filesystem>
#include <optional>
#include <string_view>

namespace gr::qec::util {

/// Returns the CPU time that the process's control groups allow, in cores, or nothing if they set
/// no quota. `root` is the folder that holds proc/ and sys/.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

/// Returns how many more bytes the process can use. That is the least of what the machine, its
/// control groups and its `ulimit` leave. `root` is as above.
QEC_API double available_memory(const std::filesystem::path& root = "/");

/// Returns whether that many bytes are available. For a few megabytes it says so without asking.
bool fits_in_memory(double bytes);

/// Throws std::invalid_argument, with both amounts, if an estimate of the memory that something
/// needs is more than is available. `what` is the subject of the message, and `advice` ends it.
QEC_API void check_memory(double bytes, std::string_view what, std::string_view advice = "");

/// Returns how many threads, from 1 to `max_threads`, can each have that much memory. Throws as
/// check_memory() does if not even one can.
size_t threads_that_fit(size_t max_threads, double bytes_each, std::string_view what);

} // namespace gr::qec::util
