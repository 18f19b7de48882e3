// Implements the ring_client block, which joins the stream path to the ring path. It sends each
// input item as one call over a ring, and outputs the results and statuses in the same order.

#include "blocks/client_block.h"
#include "blocks/ports.h"

#include <gnuradio/qec/blocks/ring_client.h>

namespace gr::qec {
namespace {

/// Returns the item size of each output: the results unless `result_bytes` is 0, then the statuses.
std::vector<int> client_output_sizes(size_t result_bytes) {
    if (result_bytes == 0)
        return {sizeof(int32_t)};
    return {checked_size("result_bytes", result_bytes), sizeof(int32_t)};
}

/// Returns how many bytes at the start of an item hold its function id: 4 if the block was given no
/// function, and otherwise 0.
size_t id_bytes(const std::string& function) { return function.empty() ? sizeof(uint32_t) : 0; }

/// Returns an explanation of a dispatcher's status to append to an error message. It is empty for
/// any other status.
std::string_view status_hint(int32_t status) {
    switch (status) {
    case ring::status::unknown_key:
        return " (no handler serves its key)";
    case ring::status::bad_request:
        return " (a bad request, or no handler serves its function)";
    case ring::status::internal_error:
        return " (the handler failed)";
    default:
        return "";
    }
}

/// Makes the calls of one work() as a batch, with several in flight, and returns once those that it
/// sent are answered.
class ring_client_impl final : public ring_client, public client_block {
public:
    ring_client_impl(const std::string& function, size_t itemsize, size_t result_bytes,
                     ring_client_options options)
        : gr::block("ring_client", ports_of(itemsize),
                    listed_ports(client_output_sizes(result_bytes), 0)),
          client_block(
              options.endpoint, options.timeout,
              std::max(itemsize + (options.key ? sizeof(uint64_t) : 0) - id_bytes(function),
                       result_bytes)),
          d_function_id(ring::function_id(function.c_str())), d_id_bytes(id_bytes(function)),
          d_itemsize(itemsize), d_result_bytes(result_bytes), d_options(std::move(options)) {
        if (itemsize < d_id_bytes)
            throw std::invalid_argument("without a function, an item needs 4 bytes for its id");
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const auto request_at = [&](size_t index) {
            const std::span item(static_cast<const uint8_t*>(inputs[0]) + index * d_itemsize,
                                 d_itemsize);
            ring::caller::request request{d_function_id, d_options.key, item.subspan(d_id_bytes)};
            std::memcpy(&request.function_id, item.data(), d_id_bytes);
            return request;
        };
        const auto on_reply = [&](size_t index, const ring::caller::reply& reply) {
            write_outputs(index, reply, outputs);
        };
        return static_cast<int>(
            caller().run({static_cast<size_t>(num_items), request_at, on_reply, stop_check()}));
    }

    /// Writes the reply for item `index` of this call to the connected outputs. A failed call's
    /// result is zeros. Throws std::runtime_error if a call failed and the status output is not
    /// connected, or if a result has the wrong size.
    void write_outputs(size_t index, const ring::caller::reply& reply,
                       const gr_vector_void_star& outputs) {
        uint8_t* results = d_result_bytes > 0 ? optional_output(outputs, 0) : nullptr;
        uint8_t* statuses = optional_output(outputs, d_result_bytes > 0 ? 1 : 0);
        const bool is_ok = reply.status == ring::status::ok;
        if (!is_ok && statuses == nullptr)
            throw std::runtime_error(fmt::format("the call for item {} of {} got status {}{}",
                                                 nitems_read(0) + index, alias(), reply.status,
                                                 status_hint(reply.status)));
        if (is_ok && reply.result.size() != d_result_bytes)
            throw std::runtime_error(
                fmt::format("the result for item {} of {} has {} bytes, not {}",
                            nitems_read(0) + index, alias(), reply.result.size(), d_result_bytes));
        if (statuses != nullptr)
            std::memcpy(statuses + index * sizeof(int32_t), &reply.status, sizeof(int32_t));
        if (results != nullptr && is_ok)
            std::ranges::copy(reply.result, results + index * d_result_bytes);
        else if (results != nullptr)
            std::fill_n(results + index * d_result_bytes, d_result_bytes, 0);
    }

    /// The function that is called, unless each item has its own id.
    const uint32_t d_function_id;
    /// The number of bytes at the start of an item that hold its function id, which is 4 or 0.
    const size_t d_id_bytes;
    const size_t d_itemsize;
    const size_t d_result_bytes;
    const ring_client_options d_options;
};

} // namespace

ring_client::sptr ring_client::make(const std::string& function, size_t itemsize,
                                    size_t result_bytes, const ring_client_options& options) {
    return gnuradio::make_block_sptr<ring_client_impl>(function, itemsize, result_bytes, options);
}

} // namespace gr::qec
