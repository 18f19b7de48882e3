// This file implements the decoder block, which decodes a stream of whole shots on a device or on a
// mesh. It has a queue for each of the decoder's workers, and each call to work() enqueues one
// batch on the next of them.

#include "blocks/decoder_warnings.h"
#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "decode/run/load_balancer.h"
#include "decode/run/multi_device_decoder.h"
#include "decode/run/staging.h"
#include "model/dem/model_data.h"
#include "stream/gpu_calls.h"
#include "stream/log.h"

#include <gnuradio/qec/blocks/decoder.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <fmt/format.h>

namespace gr::qec {
namespace {

using decode::multi_device_decoder;

/// The fields of a block's input ports and of its output ports, in the order of the ports.
struct port_fields {
    std::vector<const decode::field*> inputs;
    std::vector<const decode::field*> outputs;
};

/// Returns a signature with a port for each of those fields, all of which must be connected.
io_signature::sptr signature_of(const std::vector<const decode::field*>& ports,
                                const decode::batch_shape& shape) {
    std::vector<int> sizes;
    for (const decode::field* row : ports)
        sizes.push_back(checked_size(std::string(row->name), shape.bytes_of(*row)));
    return listed_ports(sizes, static_cast<int>(sizes.size()));
}

/// Returns the size of the block's buffers, where `requested` is the user's and 0 means the
/// default. On the host, some decoders' slowest shots take seconds. The buffer must hold the shots
/// that the other threads decode meanwhile, which the default one is too small for.
size_t ring_bytes_for(const model& model, const multi_device_decoder& planned, size_t requested) {
    constexpr size_t shots_by_default = 1 << 15;
    constexpr size_t max_shots = 1 << 19;
    constexpr size_t max_bytes = 64 << 20;
    size_t in_flight = 0;
    for (size_t worker = 0; worker < planned.num_workers(); ++worker)
        in_flight += planned.capacity_of(worker, false);
    if (requested != 0 || planned.home().is_cuda() || !planned.kind().has_slow_shots ||
        in_flight <= shots_by_default)
        return requested;
    return std::min(std::min(in_flight, max_shots) * model.detector_bytes(), max_bytes);
}

/// Returns a first guess at the relative speeds of the mesh's members, in which a multiprocessor
/// counts as four CPU cores.
std::vector<double> guessed_speeds(const multi_device_decoder& planned) {
    std::vector<double> speeds;
    for (const decode::prepared& member : planned.members())
        speeds.push_back(member.device->properties().num_processors *
                         (member.device->is_cuda() ? 4.0 : 1.0));
    return speeds;
}

/// The block's queues belong to the mesh's members in turn. A single device is a mesh of one.
class decoder_impl final : public decoder, public gpu_sync_block {
public:
    decoder_impl(const model& model, const multi_device_decoder& planned, port_fields ports,
                 const decoder_options& options)
        : gr::block("decoder", signature_of(ports.inputs, planned.shape()),
                    signature_of(ports.outputs, planned.shape())),
          gpu_sync_block(
              {planned.home().name(), ring_bytes_for(model, planned, options.stream.ring_bytes)}),
          d_source_file(model_data::of(model).origin), d_decoder(planned),
          d_ports(std::move(ports)), d_shots_by_member(planned.members().size()) {
        std::vector<gpu::device*> queue_devices;
        size_t max_shots = 0;
        for (size_t index = 0; index < planned.num_workers(); ++index) {
            const decode::prepared& member = planned.member_of(index);
            const bool is_staged = !planned.is_at_home(member);
            queue_devices.push_back(is_staged ? &planned.home() : member.device);
            d_workers.push_back({is_staged, planned.capacity_of(index, is_staged)});
            max_shots = std::max(max_shots, d_workers.back().capacity);
        }
        stream::gpu_calls::of(*this).set_queue_devices(std::move(queue_devices));
        set_max_noutput_items(static_cast<int>(std::min<size_t>(max_shots, max_noutput_items())));
    }

    std::string device() const override { return d_decoder.placement(); }
    std::string decoder_name() const override { return d_decoder.kind().name; }
    std::string method() const override { return d_decoder.method(); }
    uint64_t shots_sent_to_cpu() const override { return d_decoder.num_sent_to_cpu(); }
    std::vector<uint64_t> shots_by_member() const override {
        return {d_shots_by_member.begin(), d_shots_by_member.end()};
    }

private:
    /// The worker of one of the block's queues.
    struct queue_worker {
        /// Whether its device cannot reach the block's buffers, so that its batches are copied
        /// there.
        bool is_staged;
        /// The most shots that it takes at once.
        size_t capacity;
        std::unique_ptr<decode::worker> worker;
        gpu::stop_view stop;
    };

    void acquire() override {
        claim_file(*this, d_source_file);
        gpu::stop_flag& stop = stream::gpu_calls::of(*this).make_stop_flag();
        for (size_t index = 0; index < d_workers.size(); ++index) {
            queue_worker& slot = d_workers[index];
            const decode::prepared& member = d_decoder.member_of(index);
            slot.stop = stop.view_for(*member.device);
            if (!slot.worker)
                slot.worker = slot.is_staged ? decode::make_staged_worker(
                                                   member, d_decoder.batch_fields(), slot.capacity)
                                             : member.plan->make_worker(slot.capacity);
        }
        if (d_shots_by_member.size() > 1)
            d_balancer.emplace(guessed_speeds(d_decoder));
    }

    void begin() override {
        if (!stream::has_resumed(*this))
            std::fill(d_shots_by_member.begin(), d_shots_by_member.end(), 0);
    }

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const queue_worker& slot = d_workers[queue_index()];
        const size_t member = queue_index() % d_shots_by_member.size();
        const size_t offered = d_balancer ? d_balancer->share_of(member, num_items) : num_items;
        const size_t num_shots = std::min({offered, slot.capacity, slot.worker->most_shots()});
        decode::batch shots{.num_shots = num_shots, .stop = slot.stop};
        for (size_t port = 0; port < inputs.size(); ++port)
            decode::set_array(shots, *d_ports.inputs[port], inputs[port]);
        for (size_t port = 0; port < outputs.size(); ++port)
            decode::set_array(shots, *d_ports.outputs[port], outputs[port]);
        slot.worker->enqueue(queue(), shots);
        if (d_balancer)
            d_balancer->record_batch(member, queue().record());
        d_shots_by_member[member] += num_shots;
        return static_cast<int>(num_shots);
    }

    /// The model's file, which no sink of the flowgraph may overwrite.
    std::optional<file_identity> d_source_file;
    const multi_device_decoder d_decoder;
    const port_fields d_ports;
    std::vector<queue_worker> d_workers;
    /// Sizes the batches of each device of a mesh by its speed. It is empty without a mesh.
    std::optional<decode::load_balancer> d_balancer;
    /// The shots that each member has been given in this run.
    std::vector<std::atomic<uint64_t>> d_shots_by_member;
};

} // namespace

decoder::sptr decoder::make(const model& model, const decoder_options& options) {
    const decode::field_set fields = decode::with_outputs(options.outputs);
    port_fields ports;
    for (const decode::field* row : fields.list())
        if (row->use == decode::field::role::input)
            ports.inputs.push_back(row);
    for (const std::string& name : options.outputs)
        ports.outputs.push_back(&decode::field_named(name));
    const multi_device_decoder planned(options.name, model, options.parameters,
                                       stream::open_members(options.stream.device), fields);
    const decode::decoder_type& kind = planned.kind();
    warn_of_unused_keys(kind, options.parameters);
    warn_if_unsound(planned.members().front());
    stream::log("qec", spdlog::level::info,
                fmt::format("decoding with {} on {}: {}", kind.name, planned.placement(),
                            planned.method()));
    return gnuradio::make_block_sptr<decoder_impl>(model, planned, std::move(ports), options);
}

} // namespace gr::qec
