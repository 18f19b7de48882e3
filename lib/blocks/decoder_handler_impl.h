// This file declares the implementation of the decoder_handler block, which answers a ring's
// enqueue, get and reset calls with one decoder. The server builds it directly, from a decoder that
// it has configured.

#pragma once

#include "blocks/ring_wiring.h"
#include "service/directory.h"

#include <gnuradio/qec/blocks/decoder_handler.h>

namespace gr::qec {

/// Connects a served decoder to the dispatchers that are wired to the block, and lists it in the
/// flowgraph's directory of decoders so that other rings can call it too.
class decoder_handler_impl final : public decoder_handler,
                                   public ring_path_block,
                                   public handler_role {
public:
    explicit decoder_handler_impl(std::shared_ptr<service::served_decoder> decoder);

    decoder_counts counts() const override { return d_decoder->counts(); }
    /// Returns the functions that a dispatcher of that type serves for this decoder.
    std::vector<ring::function_plan> plans(bool is_host_dispatcher) override;

    /// Returns the directory of the flowgraph's decoders. Call it only once a run has started.
    const service::directory& directory() const { return *d_directory; }
    /// Returns whether any block of the flowgraph has failed. Call it only once a run has started.
    bool has_flowgraph_failed() const { return flowgraph().has_failed(); }

private:
    void acquire() override;
    /// Throws std::invalid_argument if the dispatch is `shared` and one type of dispatcher is
    /// missing.
    void require_both_dispatchers() const;

    const std::shared_ptr<service::served_decoder> d_decoder;
    std::shared_ptr<service::directory> d_directory;
    /// These say which types of dispatcher have asked for plans() in this run.
    std::atomic<bool> d_has_host_dispatcher{false};
    std::atomic<bool> d_has_device_dispatcher{false};
};

/// Returns the served decoder's setup that the block's options describe, with no device yet. Throws
/// std::invalid_argument for an unknown dispatch, or for options that contradict each other.
QEC_API service::decoder_setup setup_of(const model& model, const decoder_handler_options& options);

} // namespace gr::qec
