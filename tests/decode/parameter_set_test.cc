// Tests the checks of parameter_set that none of our own decoders' parameters reach.

#include <gnuradio/qec/decode/parameter_set.h>

#include <gtest/gtest.h>

namespace gr::qec::test {
namespace {

using decode::parameter_set;

TEST(parameter_set, a_word_with_no_choices_is_any_text) {
    const std::vector<decode::parameter_spec> specs{{"file", decode::parameter_type::word}};
    const std::string path = "Weights/Run 1.bin";
    EXPECT_EQ(parameter_set("ours", specs, {{"file", path}}).get<std::string>("file"), path);
    EXPECT_THROW(parameter_set("ours", specs, {{"file", 1.5}}), std::invalid_argument);
}

} // namespace
} // namespace gr::qec::test
