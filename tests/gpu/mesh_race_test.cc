// Checks that the mesh's stress test notices a missing wait between two queues. These tests race on
// purpose, so they do not run under ThreadSanitizer.

#include "gpu/mesh_stress.h"
#include "on_each_device.h"

namespace gr::qec::test {
namespace {

QEC_ON_EACH_DEVICE(mesh_without_a_wait);

TEST_P(mesh_without_a_wait, fails_the_stress) {
    EXPECT_GT(run_mesh_stress(quarters_of(device()), 1, omitted_wait::for_writes), 0);
    EXPECT_GT(run_mesh_stress(quarters_of(device()), 1, omitted_wait::for_reads), 0);
}

} // namespace
} // namespace gr::qec::test
