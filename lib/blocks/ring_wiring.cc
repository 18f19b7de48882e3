// Implements the base class of the transport, dispatcher and handler blocks, and the functions that
// follow the message edges between the blocks of the ring path. Those edges carry no messages, and
// only say how a ring is wired. GNU Radio keeps them as each output port's list of subscribers,
// whose entries are pairs of a block's name and a port.

#include "blocks/ring_wiring.h"

#include <gnuradio/block_registry.h>

#include <fmt/format.h>

namespace gr::qec {

void ring_path_block::acquire() {
    // GNU Radio tells a block on its "system" port that a neighbour has ended. Such a message from
    // the last run would end this run at once, so it is discarded.
    while (delete_head_nowait(pmt::mp("system"))) {
    }
    clear_ring_edges(*this);
    flowgraph().end_on_failure(*this);
}

/// Posts a message to the block itself. GNU Radio handles messages only once every block has
/// started, so the message's handler runs the check after all rings have been wired.
void ring_path_block::begin() {
    if (d_check_port != nullptr)
        _post(pmt::mp(d_check_port), pmt::PMT_T);
}

/// Has `check` run in each run, once every block has started.
void ring_path_block::check_once_started(const char* port, std::function<void()> check) {
    d_check_port = port;
    set_msg_handler(pmt::mp(port), [this, check = std::move(check)](const pmt::pmt_t&) {
        try {
            check();
        } catch (const std::exception&) {
            flowgraph().fail(cast_to_block_sptr(to_basic_block()), std::current_exception());
        }
    });
}

/// Returns a handler for errors that do not end the flowgraph.
gpu::error_handler ring_path_block::deferred_error_handler() {
    // The handler may outlive the block, so it holds only a weak pointer.
    return [block = weak_from_this()](const std::exception_ptr& error) {
        if (const basic_block_sptr self = block.lock())
            stream::flowgraph_state::record_error(cast_to_block_sptr(self), error);
    };
}

/// Removes the edges from the block's "ring" and "calls" ports.
void clear_ring_edges(gr::block& block) {
    for (const pmt::pmt_t& port : {pmt::mp(ring_port), pmt::mp(calls_port)})
        for (pmt::pmt_t subscribers; pmt::is_pair(subscribers = block.message_subscribers(port));)
            block.message_port_unsub(port, pmt::car(subscribers));
}

std::vector<basic_block_sptr> downstream_blocks(gr::block& block, const char* port) {
    std::vector<basic_block_sptr> blocks;
    for (pmt::pmt_t subscribers = block.message_subscribers(pmt::mp(port));
         pmt::is_pair(subscribers); subscribers = pmt::cdr(subscribers))
        blocks.push_back(global_block_registry.block_lookup(pmt::caar(subscribers)));
    return blocks;
}

/// Throws std::invalid_argument, saying that `from` is connected to `to`, which is not what
/// `expected` describes, such as "a handler".
void throw_wrong_block(const gr::block& from, const basic_block& to, std::string_view expected) {
    throw std::invalid_argument(
        fmt::format("{} is connected to {}, which is not {}", from.alias(), to.alias(), expected));
}

} // namespace gr::qec
