#include "blocks/ring_wiring.h"

#include <gnuradio/block_registry.h>

#include <fmt/format.h>

namespace gr::qec {

void lane_block::acquire() {
    // Or the word that a neighbour ended in the last run would end this one.
    while (delete_head_nowait(pmt::mp("system"))) {
    }
    forget_edges(*this);
    graph().end_on_failure(*this);
}

/// Messages are handled once every block has started.
void lane_block::begin() {
    if (d_check_port != nullptr)
        _post(pmt::mp(d_check_port), pmt::PMT_T);
}

void lane_block::check_once_started(const char* port, std::function<void()> check) {
    d_check_port = port;
    set_msg_handler(pmt::mp(port), [this, check = std::move(check)](const pmt::pmt_t&) {
        try {
            check();
        } catch (const std::exception&) {
            graph().fail(cast_to_block_sptr(to_basic_block()), std::current_exception());
        }
    });
}

gpu::error_handler lane_block::keeping_errors() {
    return [block = weak_from_this()](const std::exception_ptr& error) {
        if (const basic_block_sptr self = block.lock())
            stream::graph_state::keep(cast_to_block_sptr(self), error);
    };
}

void forget_edges(gr::block& block) {
    for (const pmt::pmt_t& port : {pmt::mp(ring_port), pmt::mp(calls_port)})
        for (pmt::pmt_t left; pmt::is_pair(left = block.message_subscribers(port));)
            block.message_port_unsub(port, pmt::car(left));
}

std::vector<basic_block_sptr> blocks_after(gr::block& block, const char* port) {
    std::vector<basic_block_sptr> found;
    for (pmt::pmt_t left = block.message_subscribers(pmt::mp(port)); pmt::is_pair(left);
         left = pmt::cdr(left))
        found.push_back(global_block_registry.block_lookup(pmt::caar(left)));
    return found;
}

void refuse_edge(const gr::block& from, const basic_block& to, std::string_view wanted) {
    throw std::invalid_argument(
        fmt::format("{} is connected to {}, which is not {}", from.alias(), to.alias(), wanted));
}

} // namespace gr::qec
