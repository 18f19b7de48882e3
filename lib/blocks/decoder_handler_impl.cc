// This file implements the decoder_handler block, which answers a ring's enqueue, get and reset
// calls with one decoder. The block moves no items. It resets its served decoder at the start of
// each run, and tells the dispatchers that are wired to it how to run the calls.

#include "blocks/decoder_handler_impl.h"

#include "blocks/decoder_warnings.h"
#include "blocks/ports.h"
#include "service/window_keys.h"
#include "stream/placement.h"

namespace gr::qec {

decoder_handler_impl::decoder_handler_impl(std::shared_ptr<service::served_decoder> decoder)
    : gr::block("decoder_handler", no_ports(), no_ports()), d_decoder(std::move(decoder)) {
    message_port_register_in(pmt::mp(calls_port));
    check_once_started(calls_port, [this] { require_both_dispatchers(); });
    stream::log("qec", spdlog::level::info, d_decoder->description());
}

/// Returns the functions that a dispatcher of that type serves for this decoder.
std::vector<ring::function_plan> decoder_handler_impl::plans(bool is_host_dispatcher) {
    (is_host_dispatcher ? d_has_host_dispatcher : d_has_device_dispatcher) = true;
    return d_directory->plans_for(d_decoder, is_host_dispatcher);
}

void decoder_handler_impl::acquire() {
    ring_path_block::acquire();
    d_has_host_dispatcher = d_has_device_dispatcher = false;
    d_decoder->begin_run(deferred_error_handler(), [name = alias()](const std::string& warning) {
        stream::log(name, spdlog::level::warn, warning);
    });
    d_directory = flowgraph().get_or_create<service::directory>();
    d_directory->add(d_decoder);
}

/// Throws std::invalid_argument if the dispatch is `shared` and one type of dispatcher is missing.
void decoder_handler_impl::require_both_dispatchers() const {
    if (d_decoder->setup().dispatch_mode == service::dispatch::shared &&
        !(d_has_host_dispatcher && d_has_device_dispatcher))
        throw std::invalid_argument(fmt::format(
            "decoder {} has the dispatch shared, so it needs a host and a device dispatcher",
            d_decoder->setup().id));
}

/// Returns the served decoder's setup that the block's options describe, with no device yet.
service::decoder_setup setup_of(const model& model, const decoder_handler_options& options) {
    if (options.detector_matrix && options.takes_detectors)
        throw std::invalid_argument("give detector_matrix or takes_detectors, not both");
    service::decoder_setup setup{.id = options.decoder_id,
                                 .name = options.name,
                                 .parameters = options.parameters,
                                 .dispatch_mode = service::dispatch_named(options.dispatch),
                                 .uses_scheduler = options.scheduler,
                                 .windows = options.windows,
                                 .fails_on_give_up = options.fail_on_give_up,
                                 .checks_counter = options.check_counter,
                                 .finds_gap = options.gap};
    if (options.detector_matrix)
        setup.measurements = service::detector_matrix_from_rows(*options.detector_matrix);
    else
        setup.takes_circuit = model.circuit() && !options.takes_detectors;
    return setup;
}

decoder_handler::sptr decoder_handler::make(const model& model,
                                            const decoder_handler_options& options) {
    service::decoder_setup setup = setup_of(model, options);
    setup.device = &stream::open_device(options.device);
    const auto served = service::served_decoder::make(model, std::move(setup));
    // A sliding_window's parameters are its own keys, and not those of the decoder inside it.
    if (options.name != service::sliding_window_name)
        warn_of_unused_keys(*served->prepared_decoder().kind, options.parameters);
    warn_if_unsound(served->prepared_decoder());
    return gnuradio::make_block_sptr<decoder_handler_impl>(served);
}

} // namespace gr::qec
