// This file implements the server's CSV log, which QEC_DECODING_SERVER_HOP_STATS_CSV turns on. Each
// ring gets a ring_tap block, which streams a record of every served call to a block that writes it
// as one line.

#include "server/hop_log.h"

#include "blocks/ports.h"
#include "model/io/file.h"
#include "server/output.h"

namespace gr::qec::server {
/// The log file, which the writers of all rings share.
struct hop_file {
    explicit hop_file(const std::string& path) : output(path, file::mode::write) {}

    /// Appends lines in one piece. A write that blocks polls `stop`. If it fails, as on a full
    /// disk, the lines are counted as lost, and the first such failure is logged.
    void write(const std::string& lines, const stop_check& stop) {
        const std::lock_guard lock(mutex);
        // A write that failed may have left part of a line.
        const std::string text = (has_write_failed ? "\n" : "") + lines;
        try {
            output.write({reinterpret_cast<const uint8_t*>(text.data()), text.size()}, stop);
            has_write_failed = false;
        } catch (const std::system_error& error) {
            if (num_lost == 0)
                log_warning(fmt::format("{}, so it will lack calls", error.what()));
            num_lost += std::ranges::count(lines, '\n');
            has_write_failed = true;
        }
    }

    std::mutex mutex;
    file output;
    bool has_write_failed = false;
    uint64_t num_lost = 0;
};

namespace {

/// Returns the name of a function that a decoder serves.
const char* name_of(uint32_t function) {
    using namespace service;
    for (const char* name : {enqueue_name, get_name, logical_name, gap_name})
        if (ring::function_id(name) == function)
            return name;
    return reset_name;
}

/// A sink that writes one ring's served_call records as CSV lines.
class hop_writer final : public stream::cpu_block {
public:
    hop_writer(uint32_t ring, std::shared_ptr<hop_file> output_file)
        : gr::block("hop_writer", ports_of(sizeof(served_call)), no_ports()), d_ring(ring),
          d_file(std::move(output_file)) {}

private:
    int work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star&) override {
        std::string lines;
        for (const served_call& call :
             std::span(static_cast<const served_call*>(inputs[0]), num_items)) {
            lines += fmt::format("{},{},{},{},{}\n", d_ring, name_of(call.function_id),
                                 call.request_id, call.status, call.nanoseconds);
        }
        d_file->write(lines, stop_check());
        return num_items;
    }

    /// The id of the ring's decoder, which is the first column.
    const uint32_t d_ring;
    const std::shared_ptr<hop_file> d_file;
};

} // namespace

hop_log::hop_log(gr::top_block& flowgraph, const std::vector<decoder_blocks>& decoders,
                 const std::string& path)
    : d_path(path), d_file(std::make_shared<hop_file>(path)) {
    d_file->output.truncate();
    d_file->write("ring,call,request_id,status,total_ns\n", {});
    for (const decoder_blocks& decoder : decoders) {
        d_rings.push_back(decoder.transport);
        const ring_tap::sptr& tap = d_taps.emplace_back(ring_tap::make());
        flowgraph.msg_connect(decoder.transport, ring_port, tap, ring_port);
        flowgraph.connect(tap, 0, gnuradio::make_block_sptr<hop_writer>(decoder.id, d_file), 0);
    }
}

/// Warns of the frames that have no line: calls that a tap dropped, and bad frames that reached no
/// handler.
void hop_log::warn_of_gaps() const {
    uint64_t num_dropped = d_file->num_lost;
    for (const ring_tap::sptr& tap : d_taps)
        num_dropped += tap->num_dropped();
    if (num_dropped > 0)
        warn(fmt::format("{} lacks {} calls", d_path, num_dropped));
    uint64_t num_refused = 0;
    for (const ring_transport::sptr& ring : d_rings) {
        const ring::counters counters = ring->counters();
        num_refused += counters.bad_magic_frames + counters.short_frames + counters.unknown_frames;
    }
    if (num_refused > 0)
        warn(fmt::format("{} has no line for {} frames with a wrong magic, a cut header, or an "
                         "unknown function or id",
                         d_path, num_refused));
}

} // namespace gr::qec::server
