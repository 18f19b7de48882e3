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

constexpr size_t max_log_records = 1 << 16;
/// The log follows the counters, at the start of a cache line.
constexpr size_t log_offset = util::round_up<size_t>(sizeof(detail::dispatcher_counters), 64);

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
        const size_t fitting = taps->max_log_bytes / sizeof(uint64_t) / d_log.record_words();
        d_log.mask = std::bit_floor(std::clamp<size_t>(fitting, 2, max_log_records)) - 1;
        num_words = size_t{d_log.mask + 1} * d_log.record_words();
    }
    d_bytes = log_offset + num_words * sizeof(uint64_t);
    d_memory = gpu::allocate_host(d_bytes);
    new (d_memory.get()) detail::dispatcher_counters(initial_counters());
    if (taps)
        d_log.words = reinterpret_cast<uint64_t*>(d_memory.get() + log_offset);
    // Every word starts as if it belonged to the record before the first.
    std::fill_n(d_log.words, num_words, first_count << 32);
}

/// Returns the values at which the counters start, for the loop's own copy of them.
detail::dispatcher_counters trace_buffer::initial_counters() const {
    detail::dispatcher_counters first{};
    std::fill_n(first.counts, detail::num_refused, d_first_count);
    return first;
}

const detail::dispatcher_counters& trace_buffer::published_counters() const {
    return *reinterpret_cast<const detail::dispatcher_counters*>(d_memory.get());
}

/// Maps the memory for the device on which the dispatcher's loop runs.
trace_buffer::access trace_buffer::open(gpu::device& writer) const {
    d_is_written_by_gpu = writer.is_cuda();
    access result{{d_memory, d_bytes}, nullptr, d_log};
    result.published_counters =
        reinterpret_cast<detail::dispatcher_counters*>(result.region.seen_by(writer));
    if (d_log.words != nullptr)
        result.log.words = reinterpret_cast<uint64_t*>(result.region.seen_by(writer) + log_offset);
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

void trace_buffer::add_to(detail::dispatcher_counters& sum) const {
    const detail::dispatcher_counters first = initial_counters();
    for (uint32_t which = 0; which < detail::last_launch_status; ++which)
        sum.counts[which] +=
            detail::load_relaxed(published_counters().counts[which]) - first.counts[which];
    for (uint32_t bin = 0; bin < detail::num_bins; ++bin)
        sum.bins[bin] += detail::load_relaxed(published_counters().bins[bin]);
}

trace_reader::trace_reader(std::shared_ptr<const trace_buffer> trace)
    : d_trace(std::move(trace)), d_next(d_trace->d_first_count),
      d_words(d_trace->d_log.record_words()) {}

/// Copies the words from `first` to `end` of the next record to `d_words`. The result is positive
/// if one has been overwritten, or else negative if one has not been written yet.
int32_t trace_reader::copy_words(uint32_t first, uint32_t end) {
    // A word's lead is how far its record is ahead of the expected one.
    const uint64_t* words = d_trace->d_log.record(d_next);
    int32_t min_lead = 0;
    int32_t max_lead = 0;
    for (uint32_t at = first; at < end; ++at) {
        const uint64_t word = detail::load_relaxed(words[at]);
        const auto lead = static_cast<int32_t>((word >> 32) - (d_next + 1));
        min_lead = std::min(min_lead, lead);
        max_lead = std::max(max_lead, lead);
        d_words[at] = static_cast<uint32_t>(word);
    }
    return max_lead > 0 ? max_lead : min_lead;
}

std::optional<trace_reader::record> trace_reader::read(uint64_t& num_dropped) {
    using detail::log_view;
    const log_view& log = d_trace->d_log;
    // Reading the counters takes their cache line from the dispatcher, so it is done seldom.
    if (d_next == d_end) {
        const uint64_t* counts = d_trace->published_counters().counts;
        d_end = detail::load_relaxed(counts[detail::num_calls]) +
                detail::load_relaxed(counts[detail::num_refused]);
    }
    if (const uint64_t capacity = log.mask + 1; d_end - d_next > capacity) {
        // The reader was overtaken. It resumes in the middle of the log, since the oldest records
        // are about to be overwritten too.
        const uint64_t resume = d_end - capacity / 2;
        num_dropped += resume - std::exchange(d_next, resume);
    }
    const bool had_records = d_next != d_end;
    for (; d_next != d_end; ++d_next, ++num_dropped) {
        int32_t lead = copy_words(0, log_view::entry_words);
        record found{};
        std::memcpy(&found.entry, d_words.data(), sizeof(found.entry));
        const served_call& call = found.entry.call;
        const uint32_t arg_words = log_view::kept_words(call.num_arg_bytes, log.arg_words);
        const uint32_t result_words = log_view::kept_words(call.num_result_bytes, log.result_words);
        if (lead == 0)
            lead =
                copy_words(log_view::entry_words, log_view::entry_words + arg_words + result_words);
        if (lead > 0)
            continue;
        if (lead < 0)
            return std::nullopt;
        ++d_next;
        const auto* args = reinterpret_cast<const uint8_t*>(d_words.data()) + sizeof(found.entry);
        found.args = {args, std::min(4 * arg_words, call.num_arg_bytes)};
        found.result = {args + size_t{4} * arg_words,
                        std::min(4 * result_words, call.num_result_bytes)};
        return found;
    }
    // If all those records were overwritten, there are newer ones.
    return had_records ? read(num_dropped) : std::nullopt;
}

} // namespace gr::qec::ring
