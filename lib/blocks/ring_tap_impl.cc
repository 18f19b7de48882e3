// Implements the ring_tap block, a source that outputs a record of each call that a ring has
// served. Each dispatcher logs its calls in a circular trace buffer after it replies. The tap polls
// those buffers, so it never delays a reply, and loses the calls that are overwritten before it
// reads them.

#include "blocks/ports.h"
#include "blocks/ring_wiring.h"
#include "ring/common/channel_file.h"

#include <gnuradio/qec/blocks/ring_tap.h>

namespace gr::qec {
namespace {

/// Returns the item size of each output: the served_call records, then the arguments and the
/// results if their sizes are not 0. Throws std::invalid_argument if one of those sizes exceeds the
/// largest ring slot.
std::vector<int> tap_output_sizes(const ring_tap_options& options) {
    std::vector<int> sizes{sizeof(served_call)};
    for (const size_t bytes : {options.arg_bytes, options.result_bytes}) {
        if (bytes > ring::max_channel_slot_bytes)
            throw std::invalid_argument(
                fmt::format("a tap keeps at most {} bytes of a payload, not {}",
                            ring::max_channel_slot_bytes, bytes));
        if (bytes > 0)
            sizes.push_back(static_cast<int>(bytes));
    }
    return sizes;
}

/// Reads the trace buffers of all dispatchers in turn, and ends once its rings have stopped and the
/// buffers are drained.
class ring_tap_impl final : public ring_tap, public stream::cpu_block, public tap_role {
public:
    explicit ring_tap_impl(const ring_tap_options& options)
        : gr::block("ring_tap", no_ports(), listed_ports(tap_output_sizes(options), 1)),
          d_sizes{static_cast<uint32_t>(options.arg_bytes),
                  static_cast<uint32_t>(options.result_bytes)} {
        if (!options.function.empty())
            d_function_id = ring::function_id(options.function.c_str());
        message_port_register_in(pmt::mp(ring_port));
        // GNU Radio would end the tap by a "system" message when the transport block ends. The ring
        // may be served for longer, so the tap ignores that message.
        set_msg_handler(pmt::mp("system"), [](const pmt::pmt_t&) {});
    }

    uint64_t num_dropped() const override { return d_num_dropped; }
    ring::tap_sizes sizes() const override { return d_sizes; }

    /// Adds the trace buffers of one ring. Each connected transport calls this as it starts.
    void follow(const std::vector<std::shared_ptr<const ring::trace_buffer>>& trace_buffers,
                std::shared_ptr<const std::atomic<bool>> has_ended) override {
        const std::lock_guard lock(d_wiring_mutex);
        for (const auto& trace_buffer : trace_buffers)
            d_readers.emplace_back(trace_buffer);
        d_ring_ended_flags.push_back(std::move(has_ended));
    }

private:
    void acquire() override {
        d_readers.clear();
        d_ring_ended_flags.clear();
        d_num_dropped = 0;
    }

    /// Polls until there is a call to output. Returns WORK_DONE once every ring has ended and no
    /// call is left, and 0 if the flowgraph stops first.
    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        if (d_ring_ended_flags.empty())
            throw std::runtime_error(alias() + " has no ring: connect a ring_transport to it");
        const auto should_stop = stop_check();
        for (ring::detail::backoff backoff; !should_stop();) {
            // The flags are read before the buffers, so that a ring's last calls are not missed.
            const bool has_ended = std::ranges::all_of(
                d_ring_ended_flags, [](const auto& flag) { return flag->load(); });
            // The loop bounds the reads, not the outputs, because the filter may reject every call.
            int count = 0;
            size_t num_empty = 0;
            for (int num_reads = 0; num_reads < num_items && num_empty < d_readers.size();) {
                const auto traced = read_next();
                num_empty = traced ? 0 : num_empty + 1;
                num_reads += traced ? 1 : 0;
                if (traced && is_wanted(traced->entry))
                    write_outputs(*traced, count++, outputs);
            }
            const bool is_drained = num_empty == d_readers.size();
            if (count > 0 || (has_ended && is_drained))
                return count > 0 ? count : WORK_DONE;
            backoff.after_poll(!is_drained);
        }
        return 0;
    }

    /// Returns whether a logged frame is a call that passes the filter.
    bool is_wanted(const ring::detail::log_entry& entry) const {
        return entry.refusal == ring::detail::frame_error::none &&
               d_function_id.value_or(entry.call.function_id) == entry.call.function_id;
    }

    /// Moves on to the next trace buffer and returns its oldest unread call, if it has one. Calls
    /// that were overwritten unread are added to d_num_dropped.
    std::optional<ring::trace_reader::record> read_next() {
        uint64_t num_dropped = 0;
        d_reader_index = (d_reader_index + 1) % d_readers.size();
        auto traced = d_readers[d_reader_index].read(num_dropped);
        if (num_dropped > 0)
            d_num_dropped += num_dropped;
        return traced;
    }

    /// Writes `call` as item `item` of each connected output. The arguments and the result are cut
    /// or padded with zeros to their port's item size.
    void write_outputs(const ring::trace_reader::record& call, size_t item,
                       const gr_vector_void_star& outputs) const {
        size_t port = 0;
        const auto write_port = [&](std::span<const uint8_t> bytes, size_t itemsize) {
            if (uint8_t* output = itemsize > 0 ? optional_output(outputs, port++) : nullptr) {
                const size_t num_copied = std::min(bytes.size(), itemsize);
                std::fill_n(std::copy_n(bytes.data(), num_copied, output + item * itemsize),
                            itemsize - num_copied, 0);
            }
        };
        write_port({reinterpret_cast<const uint8_t*>(&call.entry.call), sizeof(served_call)},
                   sizeof(served_call));
        write_port(call.args, d_sizes.arg_bytes);
        write_port(call.result, d_sizes.result_bytes);
    }

    /// How many bytes of each call's arguments and result are output.
    const ring::tap_sizes d_sizes;
    /// The only function whose calls are output. If it is empty, all calls are.
    std::optional<uint32_t> d_function_id;
    /// Serialises follow(), because several transports may start at once.
    std::mutex d_wiring_mutex;
    /// A reader for the trace buffer of each dispatcher.
    std::vector<ring::trace_reader> d_readers;
    /// A flag for each ring, which is set once the ring has stopped.
    std::vector<std::shared_ptr<const std::atomic<bool>>> d_ring_ended_flags;
    /// The index in d_readers of the reader that was polled last.
    size_t d_reader_index = 0;
    std::atomic<uint64_t> d_num_dropped{0};
};

} // namespace

ring_tap::sptr ring_tap::make(const ring_tap_options& options) {
    return gnuradio::make_block_sptr<ring_tap_impl>(options);
}

} // namespace gr::qec
