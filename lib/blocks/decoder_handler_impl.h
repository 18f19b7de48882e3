#pragma once

#include "blocks/ring_wiring.h"
#include "service/directory.h"

#include <gnuradio/qec/blocks/decoder_handler.h>

namespace gr::qec {

class decoder_handler_impl final : public decoder_handler,
                                   public ring_path_block,
                                   public handler_role {
public:
    explicit decoder_handler_impl(std::shared_ptr<service::served_decoder> decoder);

    decoder_counts counts() const override { return d_decoder->counts(); }
    std::vector<ring::function_plan> plans(bool is_host_dispatcher) override;

    /// These two once a run has started.
    const service::directory& directory() const { return *d_directory; }
    bool has_flowgraph_failed() const { return flowgraph().has_failed(); }

private:
    void acquire() override;
    void require_both_dispatchers() const;

    const std::shared_ptr<service::served_decoder> d_decoder;
    std::shared_ptr<service::directory> d_directory;
    std::atomic<bool> d_has_host_dispatcher{false};
    std::atomic<bool> d_has_device_dispatcher{false};
};

/// The served decoder that the block's options describe, with no device yet.
QEC_API service::decoder_setup setup_of(const model& model, const decoder_handler_options& options);

} // namespace gr::qec
