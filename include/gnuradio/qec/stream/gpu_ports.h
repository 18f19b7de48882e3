#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/gpu/device.h>
#include <gnuradio/qec/stream/options.h>

namespace gr::qec {

namespace stream {
class gpu_calls;
}

/*!
 * \brief Puts the ports of a block that cannot derive from gpu_block on a device.
 *
 * The block keeps one as a member, and forwards its check_topology(), start() and stop() to it.
 * Its work() then gets device addresses:
 *
 * \code
 * int work(int num_items, gr_vector_const_void_star& in, gr_vector_void_star& out) override try {
 *     d_ports.wait_for_work(*d_queue, num_items);
 *     launch(d_queue->stream(), in[0], out[0], num_items);
 *     d_ports.mark_work_done(*d_queue);
 *     return num_items;
 * } catch (...) {
 *     return d_ports.fail();
 * }
 * \endcode
 */
class QEC_API gpu_ports {
public:
    /// Both of the block's signatures must go through this, even an empty one.
    static io_signature::sptr signature(const io_signature::sptr& plain);

    gpu_ports(gr::block& owner, const stream_options& options);
    ~gpu_ports();

    /// Gives the block its queue, by make_queue() or wrap_stream().
    gpu::device& where() const;

    bool check_topology();
    bool start();
    bool stop();

    /// Makes the queue wait for the call's input, and for the readers of the space for `num_items`
    /// of output. If the flowgraph is stopping, it ends the thread as an interruption would.
    void wait_for_work(gpu::queue& queue, int num_items);
    /// After the last launch of the call.
    void mark_work_done(gpu::queue& queue);

    /// Before mark_work_done(), use these in place of the block's own.
    void consume(int port, int num_items);
    void produce(int port, int num_items);

    /// In a catch clause: makes the exception the flowgraph's error, and returns WORK_DONE.
    int fail();

private:
    gr::block& d_owner;
    std::unique_ptr<stream::gpu_calls> d_calls;
};

} // namespace gr::qec
