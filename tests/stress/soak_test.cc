// This test runs the stream soak briefly, over every targeted shape of graph and a few random ones.

#include "stress/soak/soak.h"

#include "on_each_device.h"

namespace gr::qec::test {
namespace {

QEC_ON_EACH_DEVICE(soak);

TEST_P(soak, finds_nothing_wrong_in_targeted_and_random_graphs) {
    struct enough {};
    const stress::soak_options options{.seconds = 3600,
                                       .chain = 3,
                                       .branches = 2,
                                       .seed = 1,
                                       .stall_seconds = 60,
                                       .stream = {GetParam(), 1 << 16}};
    EXPECT_THROW(stress::soak(options,
                              [](const stress::soak_report& so_far) {
                                  if (so_far.short_graphs >= 10 && so_far.long_graph_items > 0)
                                      throw enough();
                              }),
                 enough);
}

} // namespace
} // namespace gr::qec::test
