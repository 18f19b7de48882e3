// This file implements the server's CSV log, which QEC_DECODING_SERVER_HOP_STATS_CSV turns on. Each
// ring gets a ring_tap block, which streams a record of every served call to a block that writes it
// as one line.

#include "server/hop_log.h"

#include "blocks/ports.h"
#include "model/io/file.h"
#include "server/output.h"

namespace gr::qec::server {
namespace {

/// The log file, which the writers of all rings share.
struct shared_file {
    explicit shared_file(const std::string& path) : output(path, file::mode::write) {}

    /// Appends `text` in one piece. A write that blocks polls `stop`.
    void write(const std::string& text, const stop_check& stop) {
        const std::lock_guard lock(mutex);
        output.write({reinterpret_cast<const uint8_t*>(text.data()), text.size()}, stop);
    }

    std::mutex mutex;
    file output;
};

/// A sink that writes one ring's served_call records as CSV lines.
class hop_writer final : public stream::cpu_block {
public:
    hop_writer(uint32_t ring, std::shared_ptr<shared_file> output_file)
        : gr::block("hop_writer", ports_of(sizeof(served_call)), no_ports()), d_ring(ring),
          d_file(std::move(output_file)) {}

private:
    int work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star&) override {
        std::string lines;
        for (const served_call& call :
             std::span(static_cast<const served_call*>(inputs[0]), num_items)) {
            const char* name = call.function_id == service::enqueue_id   ? service::enqueue_name
                               : call.function_id == service::get_id     ? service::get_name
                               : call.function_id == service::logical_id ? service::logical_name
                                                                         : service::reset_name;
            lines += fmt::format("{},{},{},{},{}\n", d_ring, name, call.request_id, call.status,
                                 call.nanoseconds);
        }
        d_file->write(lines, stop_check());
        return num_items;
    }

    /// The id of the ring's decoder, which is the first column.
    const uint32_t d_ring;
    const std::shared_ptr<shared_file> d_file;
};

} // namespace

hop_log::hop_log(gr::top_block& flowgraph, const std::vector<decoder_blocks>& decoders,
                 const std::string& path)
    : d_path(path) {
    const auto output_file = std::make_shared<shared_file>(path);
    output_file->output.truncate();
    output_file->write("ring,call,request_id,status,total_ns\n", {});
    for (const decoder_blocks& decoder : decoders) {
        d_rings.push_back(decoder.transport);
        const ring_tap::sptr& tap = d_taps.emplace_back(ring_tap::make());
        flowgraph.msg_connect(decoder.transport, ring_port, tap, ring_port);
        flowgraph.connect(tap, 0, gnuradio::make_block_sptr<hop_writer>(decoder.id, output_file),
                          0);
    }
}

/// Warns of the frames that have no line: calls that a tap dropped, and bad frames that reached no
/// handler.
void hop_log::warn_of_gaps() const {
    uint64_t num_dropped = 0;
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
