// Tests the reading of a container's limits, from copies of the files in which Linux gives them.

#include "util/resource_limits.h"

#include <gtest/gtest.h>

#include <unistd.h>

#include <fstream>

namespace gr::qec::util {
namespace {

/// A root folder for a machine that has 8,192,000 bytes available.
class resource_limits : public testing::Test {
protected:
    resource_limits() {
        put("proc/meminfo", "MemFree: 1 kB\nMemAvailable: 7000 kB\nSwapFree: 1000 kB");
    }
    ~resource_limits() override { std::filesystem::remove_all(d_root); }

    void put(const std::string& name, const std::string& text) const {
        std::filesystem::create_directories((d_root / name).parent_path());
        std::ofstream(d_root / name) << text << '\n';
    }

    const std::filesystem::path d_root = testing::TempDir() + "limits" + std::to_string(getpid());
};

TEST_F(resource_limits, without_a_limit_the_whole_machine_is_available) {
    put("proc/self/cgroup", "1:cpu:/\n0::/");
    put("sys/fs/cgroup/cpu.max", "max 100000");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
    put("sys/fs/cgroup/memory.max", "max");
    put("sys/fs/cgroup/memory.current", "5");
    EXPECT_EQ(cpu_quota(d_root), std::nullopt);
    EXPECT_EQ(available_memory(d_root), 8'192'000);
}

TEST_F(resource_limits, the_tightest_group_of_version_2_counts_and_its_cached_files_are_free) {
    put("proc/self/cgroup", "0::/pod/job");
    put("sys/fs/cgroup/pod/cpu.max", "150000 100000");
    put("sys/fs/cgroup/pod/job/cpu.max", "400000 100000");
    put("sys/fs/cgroup/pod/memory.max", "9000");
    put("sys/fs/cgroup/pod/memory.current", "1000");
    put("sys/fs/cgroup/pod/job/memory.max", "5000");
    put("sys/fs/cgroup/pod/job/memory.current", "1000");
    put("sys/fs/cgroup/pod/job/memory.stat", "anon 700\ninactive_file 200\nactive_file 100");
    EXPECT_EQ(cpu_quota(d_root), 1.5);
    EXPECT_EQ(available_memory(d_root), 4300);
}

TEST_F(resource_limits, a_container_of_version_1_sees_its_own_group_at_the_top) {
    put("proc/self/cgroup", "5:cpuset:/other\n4:memory:/docker/a1\n2:cpu,cpuacct:/docker/a1");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "25000");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "2000");
    put("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500");
    EXPECT_EQ(cpu_quota(d_root), 0.5);
    EXPECT_EQ(available_memory(d_root), 3500);
}

TEST_F(resource_limits, only_as_many_threads_start_as_fit) {
    EXPECT_EQ(threads_that_fit(64, 1000, "a thread"), 64);
    EXPECT_EQ(threads_that_fit(64, available_memory() / 3.5, "a thread"), 3);
    EXPECT_THROW(threads_that_fit(64, 1e18, "a thread"), std::invalid_argument);
}

} // namespace
} // namespace gr::qec::util
