// A randomised stress test of the ordering between two mesh queues, which can leave out a wait to
// show that it would notice.

#pragma once

#include "gpu/placement.h"
#include "stream/test_kernels.h"

#include <gnuradio/qec/gpu/mesh.h>

#include <random>

namespace gr::qec::test {

/// Returns the placement of a mesh with four members: host workers, or partitions that each have
/// about a quarter of the GPU.
inline std::string quarters_of(gpu::device& device) {
    const std::vector<int> bounds = gpu::partition_bounds(device);
    std::string members;
    for (size_t quarter = 0; quarter < 4; ++quarter) {
        members += (quarter == 0 ? "" : ",") + device.name();
        if (const size_t count = bounds.size() - 1; device.is_cuda())
            members += "/" + std::to_string(bounds[count * quarter / 4]) + "-" +
                       std::to_string(bounds[count * (quarter + 1) / 4] - 1);
    }
    return members;
}

/// The wait that the stress test leaves out: the worker's for the writes of its input, or the
/// writer's for the reads of the previous input.
enum class omitted_wait { none, for_writes, for_reads };

/// One queue writes random data to random ranges of members. Another adds each shard to a running
/// sum, and reads the sum back. Both pause at random. Returns the number of wrong bytes that were
/// read.
inline size_t run_mesh_stress(const std::string& members, uint64_t seed, omitted_wait omitted) {
    constexpr size_t shard = 4099;
    constexpr int num_rounds = 200;
    std::mt19937_64 random(seed);
    const gpu::mesh mesh(members);
    gpu::mesh_queue& writer = mesh.queue(gpu::queue_id{0});
    gpu::mesh_queue& worker = mesh.queue(gpu::queue_id{1});
    const gpu::mesh_buffer input = mesh.allocate(shard);
    const gpu::mesh_buffer sum = mesh.allocate(shard);
    std::vector<uint8_t> expected_sum(shard * mesh.size());
    std::vector<std::pair<gpu::mesh_reading, std::vector<uint8_t>>> readings;
    const auto add_jitter = [&](gpu::queue& on, size_t) {
        if (random() % 4 == 0)
            enqueue_pause(on, std::chrono::microseconds(random() % 2000));
    };

    for (int round = 0; round < num_rounds; ++round) {
        const size_t begin = random() % mesh.size();
        const size_t end = begin + 1 + random() % (mesh.size() - begin);
        const gpu::member_range range{begin, end};
        const auto layout = random() % 2 == 0 ? gpu::layout::sharded : gpu::layout::replicated;
        std::vector<uint8_t> data(shard * (layout == gpu::layout::sharded ? end - begin : 1));
        std::ranges::generate(data, std::ref(random));
        for (size_t offset = 0; offset < shard * (end - begin); ++offset)
            expected_sum[shard * begin + offset] += data[offset % data.size()];

        writer.run(add_jitter, range);
        writer.write(input, data, layout, range);
        if (omitted != omitted_wait::for_writes)
            worker.wait(writer.record(gpu::event_scope::queues_only, range), range);
        worker.run(add_jitter, range);
        worker.run(
            [&](gpu::queue& on, size_t member) {
                uint8_t* total = sum.address(member);
                gpu::enqueue_each(on, shard, byte_sum{total, input.address(member), total});
            },
            range);
        if (omitted != omitted_wait::for_reads)
            writer.wait(worker.record(gpu::event_scope::queues_only, range), range);
        const uint8_t* expected = expected_sum.data();
        readings.emplace_back(worker.read(sum, range),
                              std::vector(expected + shard * begin, expected + shard * end));
    }
    readings.emplace_back(worker.read(sum), expected_sum);

    size_t num_wrong = 0;
    for (const auto& [reading, expected] : readings) {
        const std::span<const uint8_t> bytes = reading.get();
        for (size_t offset = 0; offset < expected.size(); ++offset)
            num_wrong += bytes[offset] != expected[offset] ? 1 : 0;
    }
    return num_wrong;
}

} // namespace gr::qec::test
