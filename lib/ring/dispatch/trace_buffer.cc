// Implements the host's side of a dispatcher's statistics: it allocates the counters and the
// circular log of calls, sums the counters, computes latency percentiles, and reads the log.
//
// The log has no lock. The upper half of each of its words holds the record's number plus one, from
// which a reader can tell whether a record is incomplete, whole or overwritten.

#include "ring/dispatch/trace_buffer.h"

#include "util/portable.h"

#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace gr::qec::ring {
namespace {

/// The log holds as many records as these two limits allow, but at least two.
constexpr size_t max_log_bytes = 16 << 20;
constexpr size_t max_log_records = 1 << 16;

} // namespace

double counters::latency(double percent) const {
    if (!(percent >= 0 && percent <= 100))
        throw std::invalid_argument("a percentile must be from 0 to 100");
    const auto total = static_cast<double>(std::reduce(d_bins.begin(), d_bins.end()));
    const double rank = std::max(1.0, total * percent / 100);
    uint64_t within = 0;
    for (uint32_t bin = 0; bin < d_bins.size(); ++bin)
        if (static_cast<double>(within += d_bins[bin]) >= rank)
            return 1e-9 * static_cast<double>(detail::min_time_in(bin + 1));
    return NAN;
}

trace_buffer::trace_buffer(uint64_t first_count, std::optional<tap_sizes> taps)
    : d_first_count(first_count) {
    size_t num_words = 0;
    if (taps) {
        d_log.arg_words = util::ceil_div(taps->arg_bytes, 4U);
        d_log.result_words = util::ceil_div(taps->result_bytes, 4U);
        const size_t fitting = max_log_bytes / sizeof(uint64_t) / d_log.record_words();
        d_log.mask = std::bit_floor(std::clamp<size_t>(fitting, 2, max_log_records)) - 1;
        num_words = size_t{d_log.mask + 1} * d_log.record_words();
    }
    d_bytes += num_words * sizeof(uint64_t);
    d_memory = gpu::allocate_host(d_bytes);
    auto* const local_counters =
        new (d_memory.get()) detail::dispatcher_counters(initial_counters());
    if (taps)
        d_log.words = reinterpret_cast<uint64_t*>(local_counters + 1);
    // Every word starts as if it belonged to the record before the first.
    std::fill_n(d_log.words, num_words, first_count << 32);
}

detail::dispatcher_counters trace_buffer::initial_counters() const {
    detail::dispatcher_counters first{};
    std::fill_n(first.counts, detail::last_launch_status, d_first_count);
    return first;
}

const detail::dispatcher_counters& trace_buffer::published_counters() const {
    return *reinterpret_cast<const detail::dispatcher_counters*>(d_memory.get());
}

/// Maps the memory for the device on which the dispatcher's loop runs.
trace_buffer::access trace_buffer::open(gpu::device& writer) const {
    access result{{d_memory, d_bytes}, nullptr, d_log};
    result.published_counters =
        reinterpret_cast<detail::dispatcher_counters*>(result.region.seen_by(writer));
    if (d_log.words != nullptr)
        result.log.words = reinterpret_cast<uint64_t*>(result.published_counters + 1);
    return result;
}

void trace_buffer::add_to(counters& sum) const {
    using detail::frame_error;
    const auto count = [&](auto which) {
        return detail::load_relaxed(published_counters().counts[static_cast<uint32_t>(which)]) -
               d_first_count;
    };
    sum.calls += count(detail::num_calls);
    sum.failed_calls += count(detail::num_failed);
    sum.skipped += count(detail::num_skipped);
    sum.short_frames += count(frame_error::too_short);
    sum.oversize_frames += count(frame_error::oversize);
    sum.truncated_frames += count(frame_error::truncated);
    sum.bad_magic_frames += count(frame_error::bad_magic);
    sum.unknown_frames += count(frame_error::unknown);
    sum.fires += count(detail::num_fires);
    sum.relaunches += count(detail::num_relaunches);
    if (const uint64_t status =
            detail::load_relaxed(published_counters().counts[detail::last_launch_status]))
        sum.launch_status = static_cast<int>(status);
    sum.d_bins.resize(detail::num_bins);
    for (uint32_t bin = 0; bin < detail::num_bins; ++bin)
        sum.d_bins[bin] += detail::load_relaxed(published_counters().bins[bin]);
}

trace_reader::trace_reader(std::shared_ptr<const trace_buffer> trace)
    : d_trace(std::move(trace)), d_next(d_trace->d_first_count),
      d_words(d_trace->d_log.record_words()) {}

std::optional<trace_reader::record> trace_reader::read(uint64_t& num_dropped) {
    const detail::log_view& log = d_trace->d_log;
    const uint64_t end =
        detail::load_relaxed(d_trace->published_counters().counts[detail::num_calls]);
    if (const uint64_t capacity = log.mask + 1; end - d_next > capacity) {
        // The reader was overtaken. It resumes in the middle of the log, since the oldest records
        // are about to be overwritten too.
        const uint64_t resume = end - capacity / 2;
        num_dropped += resume - std::exchange(d_next, resume);
    }
    for (; d_next != end; ++d_next, ++num_dropped) {
        // A word's lead is how far its record is ahead of the expected one. A positive lead means
        // that the record was overwritten, and a negative one that it is not complete yet.
        int32_t min_lead = 0;
        int32_t max_lead = 0;
        for (size_t at = 0; at < d_words.size(); ++at) {
            const uint64_t word = detail::load_relaxed(log.record(d_next)[at]);
            const auto lead = static_cast<int32_t>((word >> 32) - (d_next + 1));
            min_lead = std::min(min_lead, lead);
            max_lead = std::max(max_lead, lead);
            d_words[at] = static_cast<uint32_t>(word);
        }
        if (max_lead > 0)
            continue;
        if (min_lead < 0)
            break;
        ++d_next;
        record found{};
        std::memcpy(&found.entry, d_words.data(), sizeof(found.entry));
        const auto* args = reinterpret_cast<const uint8_t*>(d_words.data()) + sizeof(found.entry);
        const size_t arg_bytes = size_t{4} * log.arg_words;
        found.args = {args, std::min<size_t>(arg_bytes, found.entry.num_arg_bytes)};
        found.result = {args + arg_bytes,
                        std::min(4 * log.result_words, found.entry.num_result_bytes)};
        return found;
    }
    return std::nullopt;
}

} // namespace gr::qec::ring
