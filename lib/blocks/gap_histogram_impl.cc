// Implements the gap_histogram block, a sink that counts right and wrong predictions by their
// complementary gap, on the CPU.

#include "blocks/ports.h"
#include "pipeline/counting.h"
#include "stream/cpu_block.h"

#include <gnuradio/qec/blocks/gap_histogram.h>

#include <algorithm>
#include <array>

namespace gr::qec {
namespace {

/// Takes each shot's gap and whether it failed, and counts the shot in the bin of that gap.
class gap_histogram_impl final : public gap_histogram, public stream::cpu_block {
public:
    explicit gap_histogram_impl(bool report)
        : gr::block("gap_histogram", listed_ports({sizeof(float), 1}, 2), no_ports()),
          d_report(report) {
        for (size_t bin = 0; bin < d_bins.size(); ++bin)
            d_bins.at(bin).min_gap = static_cast<double>(bin) * pipeline::gap_bin_width;
    }

    std::vector<gap_bin> bins() const override {
        std::vector<gap_bin> used;
        std::ranges::copy_if(all_bins(), std::back_inserter(used),
                             [](const gap_bin& bin) { return bin.right + bin.wrong > 0; });
        return used;
    }

private:
    using bin_array = std::array<gap_bin, pipeline::num_gap_bins>;

    bin_array all_bins() const {
        const std::lock_guard lock(d_mutex);
        return d_bins;
    }

    /// Counts into a copy of the bins, so that the lock is not held meanwhile.
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& /*outputs*/) override {
        bin_array counted = all_bins();
        const uint64_t num_earlier = nitems_read(0);
        const auto* failed = static_cast<const uint8_t*>(inputs[1]);
        for (int shot = 0; shot < num_items; ++shot) {
            const float gap = pipeline::checked_gap(inputs[0], shot, num_earlier);
            gap_bin& bin = counted.at(pipeline::gap_bin_of(gap));
            ++(failed[shot] != 0 ? bin.wrong : bin.right);
        }
        const std::lock_guard lock(d_mutex);
        d_bins = counted;
        return num_items;
    }

    /// Logs what each of a few thresholds leaves, if `report` is set.
    void end(bool /*is_complete*/) override {
        if (!d_report)
            return;
        const std::vector<gap_bin> counted = bins();
        for (const double min_gap : {0, 1, 2, 5, 10, 20}) {
            gap_bin kept;
            for (const gap_bin& bin : counted) {
                kept.right += bin.min_gap >= min_gap ? bin.right : 0;
                kept.wrong += bin.min_gap >= min_gap ? bin.wrong : 0;
            }
            stream::log(alias(), spdlog::level::info,
                        fmt::format("a gap of {} or more: {} shots, {} failures", min_gap,
                                    kept.right + kept.wrong, kept.wrong));
        }
    }

    const bool d_report;
    /// Guards d_bins, which any thread may read while the flowgraph runs.
    mutable std::mutex d_mutex;
    bin_array d_bins;
};

} // namespace

gap_histogram::sptr gap_histogram::make(bool report) {
    return gnuradio::make_block_sptr<gap_histogram_impl>(report);
}

} // namespace gr::qec
