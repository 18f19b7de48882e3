// Tests the JIT kernel's planner, and that NVRTC compiles and caches the kernel. No GPU is needed.

#include "decode/bp/bank_order.h"
#include "decode/bp/jit/fitting.h"
#include "decode/bp/jit/locality.h"
#include "decode/bp/jit/owners.h"
#include "decode/bp/jit/program.h"
#include "decode/bp/planning.h"
#include "random_rows.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <set>

namespace gr::qec::test {
namespace {

namespace jit = decode::bp::jit;
using decode::bp::absent;

/// The shared memory and the largest cluster of an H100.
constexpr jit::gpu_limits hopper{227 << 10, 16};

/// For each block, the column whose message each slot holds, ghost slots included.
std::vector<std::vector<uint32_t>> columns_in_slots(const jit::layout& result) {
    const jit::thread_assignment& assignment = result.assignment;
    std::vector held(assignment.cluster_size, std::vector(result.num_slots, absent));
    for (uint32_t at = 0; at < assignment.columns.size(); ++at) {
        const uint32_t vthread = at / assignment.shape.num_owned();
        const uint32_t column = assignment.columns[at];
        for (uint32_t edge = 1; column != absent && edge < assignment.checks_of[column].size();
             ++edge)
            held[assignment.block_of(vthread)]
                [assignment.slot_of(vthread, at % assignment.shape.num_owned(), edge - 1)] = column;
    }
    constexpr size_t packet_slots = 128;
    for (size_t block = 0; block < assignment.cluster_size; ++block) {
        for (size_t index = 0; index < result.sizes[block].num_packets; ++index) {
            const size_t packet = block * result.packet_rows * assignment.num_warps + index;
            const uint32_t destination = result.packet_destinations[packet];
            for (size_t at = 0; at < packet_slots; ++at)
                held[destination >> 16].at((destination & 0xffff) + at) =
                    held[block][result.packet_sources[packet * packet_slots + at]];
        }
    }
    return held;
}

/// Expects each check to reach each of its columns once: as its owner, or through a slot.
void expect_the_same_graph(const jit::layout& result, const util::csr_matrix& checks_of) {
    const jit::thread_assignment& assignment = result.assignment;
    const auto held = columns_in_slots(result);
    std::vector<std::multiset<uint32_t>> reached(checks_of.size());
    for (uint32_t vthread = 0; vthread < assignment.checks.size(); ++vthread) {
        for (uint32_t owned = 0; owned < assignment.shape.num_owned(); ++owned)
            if (const uint32_t column =
                    assignment.columns[vthread * assignment.shape.num_owned() + owned];
                column != absent)
                reached[column].insert(assignment.checks[vthread]);
        for (uint32_t step = 0; step < assignment.shape.num_steps; ++step) {
            const uint32_t row = assignment.tile_of(vthread) * assignment.shape.num_steps + step;
            const uint32_t slot = result.check_slots.at(assignment.block_of(vthread), row,
                                                        assignment.thread_of(vthread));
            if (slot < result.first_padding_slot || slot >= result.first_ghost_slot)
                reached.at(held[assignment.block_of(vthread)].at(slot))
                    .insert(assignment.checks[vthread]);
        }
    }
    for (size_t column = 0; column < checks_of.size(); ++column)
        ASSERT_EQ(reached[column],
                  std::multiset(checks_of[column].begin(), checks_of[column].end()))
            << "column " << column;
}

struct graph_size {
    size_t num_columns, num_checks, max_degree;
    bool needs_a_cluster;
};

TEST(jit_layout, holds_the_graph_for_batches_and_for_one_shot) {
    unsigned seed = 0;
    for (const graph_size size : {graph_size{1, 1, 1, false},
                                  {60, 30, 3, false},
                                  {2000, 40, 4, false},
                                  {900, 300, 12, false},
                                  {3000, 1500, 4, false},
                                  {20'000, 3000, 4, true}}) {
        SCOPED_TRACE(size.num_columns);
        const auto rows = random_rows(++seed, size.num_columns, size.num_checks, size.max_degree);
        const auto batches = jit::fit_for_batches(rows, size.num_checks, hopper);
        ASSERT_TRUE(batches);
        EXPECT_EQ(batches->assignment.cluster_size > 1, size.needs_a_cluster);
        expect_the_same_graph(*batches, rows);

        const auto one_shot = jit::fit_for_one_shot(*batches, hopper);
        ASSERT_TRUE(one_shot);
        expect_the_same_graph(*one_shot, rows);
        // The order of a column's checks is that of its sum.
        EXPECT_EQ(one_shot->assignment.checks_of.entries, batches->assignment.checks_of.entries);
    }
}

TEST(jit_layout, local_owners_cut_fewer_edges_and_need_no_larger_shape) {
    constexpr uint32_t num_checks = 120;
    for (unsigned seed = 1; seed <= 4; ++seed) {
        auto rows = random_rows(seed, size_t{1000} * seed, num_checks, 2 + 2 * seed);
        const std::vector<uint32_t> lanes = jit::lanes_for(rows, num_checks, 36);
        std::vector<uint32_t> blocks;
        for (uint32_t check = 0; check < num_checks; ++check)
            blocks.push_back(check % 4);
        const auto num_cut = [&] {
            size_t count = 0;
            for (size_t column = 0; column < rows.size(); ++column)
                for (const uint32_t check : rows[column])
                    count += blocks[check] != blocks[rows[column].front()] ? 1 : 0;
            return count;
        };
        jit::choose_owners(rows, lanes);
        const size_t cut_before = num_cut();
        const jit::vthread_shape before = jit::shape_of(rows, lanes);
        jit::localise_owners(rows, lanes, blocks);
        const jit::vthread_shape after = jit::shape_of(rows, lanes);
        EXPECT_LT(num_cut(), cut_before);
        EXPECT_LE(after.num_steps, before.num_steps);
        ASSERT_LE(after.num_owned(), before.num_owned());
        for (uint32_t owned = 0; owned < after.num_owned(); ++owned)
            EXPECT_LE(after.capacities[owned], before.capacities[owned]);
    }
}

TEST(jit_layout, is_refused_where_it_does_not_fit) {
    const auto rows = random_rows(1, 20'000, 3000, 4);
    EXPECT_FALSE(jit::fit_for_batches(rows, 3000, {hopper.shared_bytes, 1}));
    EXPECT_FALSE(jit::fit_for_batches(rows, 3000, {4096, hopper.max_cluster_size}));
}

TEST(jit_layout, of_the_gross_code_fits_in_99_kib_by_sharing_its_padding) {
    const auto graph = decode::tanner_graph_of(
        model::from_circuit(circuit::builtin("bb144")).one_basis("Z"), {"relay_bp", {}, {}});
    const size_t num_checks = graph.syndrome_map.sources.size();
    const auto tight = jit::fit_for_batches(graph.checks, num_checks, {99 << 10, 1});
    ASSERT_TRUE(tight);
    EXPECT_TRUE(tight->has_shared_padding);
    expect_the_same_graph(*tight, graph.checks);
    const auto roomy = jit::fit_for_batches(graph.checks, num_checks, hopper);
    EXPECT_FALSE(roomy.value().has_shared_padding);
    EXPECT_EQ(tight->assignment.checks_of.entries, roomy->assignment.checks_of.entries);
}

#if QEC_WITH_CUDA
/// Gives each test an empty kernel cache, and skips it if NVRTC is missing.
class jit_program : public testing::Test {
protected:
    void SetUp() override {
        if (!gpu::why_no_compiler().empty())
            GTEST_SKIP() << gpu::why_no_compiler();
        ASSERT_NE(mkdtemp(d_cache.data()), nullptr);
        setenv("XDG_CACHE_HOME", d_cache.c_str(), 1);
    }
    void TearDown() override {
        unsetenv("XDG_CACHE_HOME");
        std::filesystem::remove_all(d_cache);
    }

    std::vector<std::filesystem::path> entries() const {
        return {std::filesystem::directory_iterator(d_cache + "/gr-qec"), {}};
    }

    std::string d_cache = testing::TempDir() + "gr-qec-XXXXXX";
};

TEST_F(jit_program, is_cached_by_its_text_and_a_damaged_entry_is_not_believed) {
    gpu::program source{{{"a.cuh", "__global__ void one(int* to) { *to = 1; }"}}, "a.cuh", 90};
    const std::string code = gpu::compile(source);
    ASSERT_EQ(entries().size(), 1);
    const std::filesystem::path entry = entries().front();
    const auto written = last_write_time(entry) - std::chrono::hours(1);
    last_write_time(entry, written);
    EXPECT_EQ(gpu::compile(source), code);
    EXPECT_EQ(last_write_time(entry), written);

    std::fstream(entry, std::ios::in | std::ios::out) << "damage";
    EXPECT_EQ(gpu::compile(source), code);

    source.files["a.cuh"] = "__global__ void one(int* to) { *to = 2; }";
    EXPECT_NE(gpu::compile(source), code);
    source.files["a.cuh"] = "wrong";
    EXPECT_THROW(gpu::compile(source), std::runtime_error);
}

TEST_F(jit_program, is_not_tried_for_a_gpu_that_is_newer_than_the_compiler) {
    EXPECT_EQ(gpu::why_no_compiler(90), "");
    EXPECT_TRUE(gpu::why_no_compiler(990).ends_with("does not know compute capability 99.0"));
}

TEST_F(jit_program, compiles_for_a_block_and_for_a_persistent_cluster) {
    decode::bp::problem problem(decode::tanner_graph_of(
        model::from_circuit(circuit::builtin("bb72")).one_basis("Z"), {"relay_bp", {}, {}}));
    problem.alphas = {0.5, 1};
    problem.limit = 99;
    const auto batches =
        jit::fit_for_batches(problem.checks, problem.syndrome_map.sources.size(), hopper);
    const auto one_shot = jit::fit_for_one_shot(batches.value(), hopper);
    ASSERT_GT(one_shot.value().assignment.cluster_size, 1);
    for (const gpu::program& source : {jit::program_for(*batches, problem, false, {86}),
                                       jit::program_for(*batches, problem, false, {80}),
                                       jit::program_for(*one_shot, problem, true, {90})})
        EXPECT_NE(gpu::compile(source).find(jit::kernel_name), std::string::npos);
}
#endif

} // namespace
} // namespace gr::qec::test
