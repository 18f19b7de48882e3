// This file defines the ring soak's sources and checkers, and the schedule of calls that they
// share. Every call is computed from the seed, so a checker knows what was sent without being told.

#pragma once

#include "blocks/ports.h"
#include "stream/cpu_block.h"
#include "stress/ring_kernels.h"

#include <deque>

namespace gr::qec::stress {

constexpr size_t num_soak_sources = 4;

/// The number of 64-bit argument words in each source's calls. The first word is the key, which is
/// the source's number. A channel stamps the first 128 bytes of a frame, and these sizes fall
/// within that head, fill it, and exceed it.
constexpr size_t soak_arg_words[num_soak_sources] = {2, 5, 13, 25};
constexpr size_t max_soak_arg_words = 25;

/// One of the ring functions that the soak calls.
struct soak_function {
    const char* name;
    /// Whether the host dispatcher serves it, rather than the device dispatcher.
    bool is_on_host;
    /// The percentage of calls that go to this function.
    uint64_t percent;
};
constexpr soak_function soak_functions[] = {{"on_host", true, 55},
                                            {"in_graph", true, 1},
                                            {"on_device", false, 36},
                                            {"on_block", false, 6},
                                            {"in_kernel", false, 2}};

/// Determines the calls that the sources send and the checkers expect, and tracks their progress.
struct soak_schedule {
    uint64_t seed;
    /// Each source's calls come in periods of this many. The last `num_sparse` calls of a period
    /// are sent one at a time, into an idle ring.
    uint64_t period;
    uint64_t num_sparse;
    /// The number of calls that each source sends. It is lowered when the time is up.
    std::atomic<uint64_t> num_calls;
    /// A source that has sent all its calls waits for this flag before it ends, which keeps the
    /// ring open.
    std::atomic<bool> may_end{false};
    /// The number of results that each checker has found correct.
    std::deque<std::atomic<uint64_t>> num_checked;

    /// Returns the slowest checker's count.
    uint64_t min_checked() const {
        uint64_t minimum = UINT64_MAX;
        for (const std::atomic<uint64_t>& checked : num_checked)
            minimum = std::min(minimum, checked.load());
        return minimum;
    }

    /// Returns the random bits from which one call is derived.
    uint64_t draw(size_t source, uint64_t call) const { return mix64(mix64(seed + source) + call); }

    /// Returns the function to which one call goes.
    const soak_function& function_of(size_t source, uint64_t call) const {
        const soak_function* found = soak_functions;
        for (uint64_t left = draw(source, call) % 100; left >= found->percent; ++found)
            left -= found->percent;
        return *found;
    }

    /// Writes one call's key and other arguments to `args`, and returns its function's id.
    uint32_t write_call(size_t source, uint64_t call, uint64_t* args) const {
        args[0] = source;
        for (size_t index = 1; index < soak_arg_words[source]; ++index)
            args[index] = mix64(draw(source, call) + index);
        return ring::function_id(function_of(source, call).name);
    }
};

/// A source of the schedule's calls, in the form that ring_client takes. An item is a function's
/// id, followed by the arguments after the key.
class call_source final : public stream::cpu_block {
public:
    static size_t itemsize(size_t source) {
        return sizeof(uint32_t) + 8 * (soak_arg_words[source] - 1);
    }

    call_source(std::shared_ptr<soak_schedule> schedule, size_t source)
        : gr::block("call_source", no_ports(), ports_of(itemsize(source))),
          d_schedule(std::move(schedule)), d_source(source) {}

private:
    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        const uint64_t first = nitems_written(0);
        const uint64_t dense_end =
            (first / d_schedule->period + 1) * d_schedule->period - d_schedule->num_sparse;
        const bool is_sparse = first >= dense_end;
        const auto should_stop = stop_check();
        // The source waits after its last call. Before a sparse call, it waits for all earlier
        // results to be checked.
        for (gpu::detail::backoff pace;
             first == d_schedule->num_calls || (is_sparse && d_schedule->min_checked() < first);
             pace.after_poll(false))
            if (d_schedule->may_end || should_stop())
                return WORK_DONE;
        if (is_sparse)
            std::this_thread::sleep_for(
                std::chrono::microseconds(mix64(d_schedule->draw(d_source, first)) % 400));
        const uint64_t end = std::min(
            {first + num_items, is_sparse ? first + 1 : dense_end, d_schedule->num_calls.load()});
        auto* item = static_cast<uint8_t*>(outputs[0]);
        for (uint64_t call = first; call < end; ++call, item += itemsize(d_source)) {
            uint64_t args[max_soak_arg_words];
            const uint32_t id = d_schedule->write_call(d_source, call, args);
            std::memcpy(item, &id, sizeof(id));
            std::memcpy(item + sizeof(id), args + 1, itemsize(d_source) - sizeof(id));
        }
        return static_cast<int>(end - first);
    }

    const std::shared_ptr<soak_schedule> d_schedule;
    const size_t d_source;
};

/// A sink that recomputes the running hash of one source's calls, and throws std::runtime_error at
/// the first word of a result that differs.
class result_checker final : public stream::cpu_block {
public:
    static size_t itemsize(size_t source) { return 8 * soak_arg_words[source]; }

    result_checker(std::shared_ptr<soak_schedule> schedule, size_t source)
        : gr::block("result_checker", ports_of(itemsize(source)), no_ports()),
          d_schedule(std::move(schedule)), d_source(source),
          d_num_checked(d_schedule->num_checked.emplace_back(0)) {}

private:
    int work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star&) override {
        const auto* word = static_cast<const uint64_t*>(inputs[0]);
        const uint64_t first = d_num_checked;
        for (uint64_t call = first; call < first + num_items; ++call) {
            uint64_t args[max_soak_arg_words];
            const uint32_t id = d_schedule->write_call(d_source, call, args);
            call_chain chain{d_hash};
            d_hash = chain.extend(id, args, soak_arg_words[d_source]);
            for (size_t index = 0; index < soak_arg_words[d_source]; ++index, ++word)
                if (*word != d_hash + index)
                    throw std::runtime_error(fmt::format(
                        "word {} of the result of source {}'s "
                        "call {}, to {}, is {:#x} and not {:#x}",
                        index, d_source, call, d_schedule->function_of(d_source, call).name, *word,
                        d_hash + index));
        }
        d_num_checked += num_items;
        return num_items;
    }

    const std::shared_ptr<soak_schedule> d_schedule;
    const size_t d_source;
    /// This checker's entry in the schedule's `num_checked`.
    std::atomic<uint64_t>& d_num_checked;
    uint64_t d_hash = 0;
};

} // namespace gr::qec::stress
