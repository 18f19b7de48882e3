// Tests device memory on both back ends, the names of devices, parallel_for() and the random number
// generator.

#include "gpu/persistent/kernel_registry.h"
#include "on_each_device.h"
#include "util/random.h"
#include "util/thread_pool.h"

namespace gr::qec::test {
namespace {

QEC_ON_EACH_DEVICE(back_end);

TEST_P(back_end, a_ring_starts_zeroed_and_wraps_around) {
    const size_t bytes = device().properties().granule;
    const gpu::memory ring = device().allocate_ring(bytes);
    const std::vector<uint8_t> written{1, 2, 3, 4};
    std::vector<uint8_t> start(4, 9);
    const auto queue = device().make_queue();
    queue->copy(ring.get() + bytes - 2, written.data(), written.size());
    queue->copy(start.data(), ring.get(), start.size());
    queue->finish();
    EXPECT_EQ(start, (std::vector<uint8_t>{3, 4, 0, 0}));
}

TEST_P(back_end, too_much_memory_is_an_error_that_gives_the_size) {
    try {
        device().allocate(size_t{1} << 50);
        FAIL();
    } catch (const std::runtime_error& error) {
        EXPECT_NE(std::string(error.what()).find("1125899906842624 bytes"), std::string::npos);
    }
    EXPECT_NO_THROW(device().allocate(1));
}

TEST(kernel_registry, hands_deferred_frees_to_plain_allocations_once_it_is_told_to) {
    gpu::kernel_registry registry;
    gpu::kernel_group& group = registry.reserve(gpu::host_device(), {}, false, 0);
    int num_allocated = 0;
    const auto allocate = [&](size_t bytes, bool is_plain = true) {
        const auto allocator = [&] { return ++num_allocated, gpu::host_device().allocate(bytes); };
        return registry.allocate(bytes, allocator, is_plain);
    };
    allocate(1000);
    allocate(1000);
    EXPECT_EQ(num_allocated, 2);
    registry.reuse_deferred_frees();
    {
        const std::array held{allocate(1000), allocate(600), allocate(1000)};
        EXPECT_EQ(num_allocated, 3);
        EXPECT_NE(held[0], held[1]);
    }
    allocate(1001);
    allocate(100);
    allocate(5000, false);
    allocate(5000);
    allocate(1000, false);
    EXPECT_EQ(num_allocated, 8);
    registry.unreserve(group);
}

TEST(placement, refuses_what_is_not_there) {
    for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:0x", "cuda:999"})
        EXPECT_THROW(gpu::open_device(name), std::invalid_argument) << name;
    EXPECT_EQ(gpu::open_device("auto").name(), gpu::cuda_devices().count > 0 ? "cuda:0" : "host");
}

TEST(parallel_for, visits_each_index_once_and_passes_errors_on) {
    std::vector<int> visits(1001);
    util::parallel_for(visits.size(), 7, 5, [&](size_t, size_t index) { ++visits[index]; });
    EXPECT_EQ(visits, std::vector<int>(1001, 1));
    EXPECT_THROW(util::parallel_for(100, 1, 4,
                                    [](size_t, size_t index) {
                                        if (index == 50)
                                            throw std::domain_error("one index");
                                    }),
                 std::domain_error);
}

TEST(random_bits, are_philox_so_that_seeds_keep_their_meaning) {
    // The expected values are Random123's known answer for a zero key and counter.
    const util::random_pair bits = util::random_bits(0, 0, 0, 0);
    EXPECT_EQ(bits.first, 0x6627'e8d5'e169'c58d);
    EXPECT_EQ(bits.second, 0xbc57'ac4c'9b00'dbd8);
}

} // namespace
} // namespace gr::qec::test
