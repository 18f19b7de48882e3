// Reads the limits on this process from /proc, and from versions 1 and 2 of Linux's control groups.

#include "util/resource_limits.h"

#include <fmt/format.h>

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <vector>

namespace gr::qec::util {
namespace {

/// Less memory than this is taken without asking, because asking reads a dozen files.
constexpr double min_checked_bytes = 32 << 20;

/// Returns the numbers that a file starts with. There are none if the file is absent, or says
/// "max".
std::vector<double> numbers_in(const std::filesystem::path& file) {
    std::ifstream text(file);
    return {std::istream_iterator<double>(text), {}};
}

/// Returns the number on the line of a file that starts with the word `key`.
std::optional<double> number_after(std::string_view key, const std::filesystem::path& file) {
    std::ifstream text(file);
    double number = 0;
    for (std::string word; text >> word;)
        if (word == key && text >> number)
            return number;
    return std::nullopt;
}

/// Returns the folders of the control groups whose limits for that controller bind this process:
/// its own group and all those above it. In a container, only some of them may exist.
std::vector<std::filesystem::path> control_groups(const std::string& controller,
                                                  const std::filesystem::path& root) {
    std::vector<std::filesystem::path> folders;
    std::ifstream lines(root / "proc/self/cgroup");
    // A line is ID:CONTROLLERS:GROUP. Version 2 lists no controllers.
    for (std::string id, controllers, group; std::getline(lines, id, ':') &&
                                             std::getline(lines, controllers, ':') &&
                                             std::getline(lines, group);) {
        if (!controllers.empty() &&
            ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
            continue;
        folders.push_back(root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller));
        for (const std::filesystem::path& name : std::filesystem::path(group).relative_path())
            folders.push_back(folders.back() / name);
    }
    return folders;
}

/// The names that one version of control groups has for its memory counters.
struct memory_counters {
    const char* limit_file;
    const char* usage_file;
    /// This starts those keys of memory.stat that include the groups below.
    std::string_view total_prefix;
};

/// Returns the bytes that a control group has left, or infinity if it has no limit. Cached files
/// count as free, since the kernel drops them before it kills a process.
double memory_left_in(const std::filesystem::path& group, const memory_counters& names) {
    const std::vector<double> limit = numbers_in(group / names.limit_file);
    const std::vector<double> usage = numbers_in(group / names.usage_file);
    if (limit.empty() || usage.empty())
        return HUGE_VAL;
    double left = limit.front() - usage.front();
    for (const char* key : {"active_file", "inactive_file"})
        left +=
            number_after(std::string(names.total_prefix) + key, group / "memory.stat").value_or(0);
    return left;
}

std::string memory_text(double bytes) {
    return bytes < 0x1p30 ? fmt::format("{:.0f} MiB", bytes / 0x1p20)
                          : fmt::format("{:.1f} GiB", bytes / 0x1p30);
}

} // namespace

std::optional<double> cpu_quota(const std::filesystem::path& root) {
    std::optional<double> cores;
    for (const std::filesystem::path& group : control_groups("cpu", root)) {
        // Version 2 has the quota and its period in one file, and version 1 has a file for each.
        std::vector<double> times;
        for (const char* name : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"})
            std::ranges::copy(numbers_in(group / name), std::back_inserter(times));
        if (times.size() == 2 && times[0] > 0)
            cores = std::min(cores.value_or(HUGE_VAL), times[0] / times[1]);
    }
    return cores;
}

double available_memory(const std::filesystem::path& root) {
    constexpr double kibibyte = 1024;
    const std::filesystem::path machine = root / "proc/meminfo";
    double bytes = kibibyte * (number_after("MemAvailable:", machine).value_or(HUGE_VAL) +
                               number_after("SwapFree:", machine).value_or(0));
    for (const std::filesystem::path& group : control_groups("memory", root))
        bytes = std::min(
            {bytes, memory_left_in(group, {"memory.max", "memory.current", ""}),
             memory_left_in(group, {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"})});
    for (const auto& [resource, key] : {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}})
        if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
            bytes = std::min(
                bytes, static_cast<double>(limit.rlim_cur) -
                           kibibyte * number_after(key, root / "proc/self/status").value_or(0));
    return std::max(bytes, 0.0);
}

bool fits_in_memory(double bytes) {
    return bytes < min_checked_bytes || bytes <= available_memory();
}

void check_memory(double bytes, std::string_view what, std::string_view advice) {
    if (!fits_in_memory(bytes))
        throw std::invalid_argument(fmt::format(
            "{} needs about {} of memory, but {} is available{}{}", what, memory_text(bytes),
            memory_text(available_memory()), advice.empty() ? "" : ": ", advice));
}

/// Returns how many threads, from 1 to `max_threads`, can each have that much memory.
size_t threads_that_fit(size_t max_threads, double bytes_each, std::string_view what) {
    const auto count = static_cast<double>(max_threads);
    if (fits_in_memory(count * bytes_each))
        return max_threads;
    check_memory(bytes_each, what);
    return static_cast<size_t>(std::clamp(available_memory() / bytes_each, 1.0, count));
}

} // namespace gr::qec::util
