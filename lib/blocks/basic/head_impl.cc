// Implements the head block, which copies a fixed number of items and then ends.

#include "blocks/basic/copying_block.h"
#include "blocks/ports.h"

#include <gnuradio/qec/blocks/head.h>

#include <algorithm>
#include <atomic>

namespace gr::qec {
namespace {

/// Counts the items that it copies, and ends at the limit. The count carries over from run to run,
/// until reset() is called.
class head_impl final : public head, public copying_block {
public:
    head_impl(size_t itemsize, uint64_t num_items, const stream_options& options)
        : gr::block("head", ports_of(itemsize), ports_of(itemsize)), copying_block(options),
          d_limit(num_items) {}

    void reset() override { d_num_passed = 0; }

private:
    /// At its limit the block asks for no input, so that it ends even if its source has gone quiet.
    void need(int num_items, gr_vector_int& num_required) override {
        num_required[0] = d_num_passed == d_limit ? 0 : num_items;
        d_is_ending = num_required[0] == 0;
    }

    /// Returns how many of the available items fit under the limit, or WORK_DONE once it is
    /// reached.
    int admit(int num_items) override {
        if (d_is_ending)
            return WORK_DONE;
        const uint64_t count = std::min<uint64_t>(num_items, d_limit - d_num_passed);
        d_num_passed += count;
        return static_cast<int>(count);
    }

    /// The number of items to copy in all.
    const uint64_t d_limit;
    /// The number of items copied so far. It is atomic because any thread may call reset().
    std::atomic<uint64_t> d_num_passed{0};
    /// Whether need() asked for no input. admit() goes by this and not by the count, which reset()
    /// may have changed in between.
    bool d_is_ending = false;
};

} // namespace

head::sptr head::make(size_t itemsize, uint64_t num_items, const stream_options& options) {
    return gnuradio::make_block_sptr<head_impl>(itemsize, num_items, options);
}

} // namespace gr::qec
