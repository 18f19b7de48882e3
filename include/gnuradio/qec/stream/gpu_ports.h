/*!
 * \file
 * \brief Device memory for the ports of a block that already has another base class.
 */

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
    /*!
     * \brief Returns a signature whose ports use device buffers.
     *
     * Both of the block's signatures must come from this function, even an empty one.
     *
     * \param plain The numbers and item sizes of the ports.
     */
    static io_signature::sptr signature(const io_signature::sptr& plain);

    /*!
     * \brief Opens the block's device.
     * \param owner The block that holds this object.
     * \param options The device, and the size of the ring buffers on the block's edges.
     * \throws std::logic_error If one of the block's signatures did not come from signature().
     */
    gpu_ports(gr::block& owner, const stream_options& options);
    ~gpu_ports();

    /// \brief Returns the block's device, whose make_queue() or wrap_stream() gives it a queue.
    gpu::device& where() const;

    /// \brief Joins the flowgraph. Return this from the block's check_topology().
    bool check_topology();

    /// \brief Allocates the ring buffers of the block's edges. Return this from its start().
    bool start();

    /// \brief Waits for the block's enqueued work. Return this from its stop().
    bool stop();

    /*!
     * \brief Makes a queue wait for the call's input, and for the readers of its output space.
     *
     * Call this before the call's first launch. If the flowgraph is stopping, it ends the thread as
     * an interruption would.
     *
     * \param queue The queue on which the call launches. It must belong to the block's GPU.
     * \param num_items The largest number of items that the call may write to each output.
     */
    void wait_for_work(gpu::queue& queue, int num_items);

    /*!
     * \brief Lets the neighbours wait for the call's work. Call this after the last launch.
     * \param queue The queue that was given to wait_for_work().
     */
    void mark_work_done(gpu::queue& queue);

    /*!
     * \brief Replaces the block's own consume() until mark_work_done() has been called.
     * \param port The number of the input.
     * \param num_items The number of items to add to those consumed in this call.
     * \throws std::logic_error If there is no such port, or the count is negative or more than was
     *     offered.
     */
    void consume(int port, int num_items);

    /*!
     * \brief Replaces the block's own produce() until mark_work_done() has been called.
     * \param port The number of the output.
     * \param num_items The number of items to add to those produced in this call.
     * \throws std::logic_error If there is no such port, or the count is negative or more than was
     *     offered.
     */
    void produce(int port, int num_items);

    /*!
     * \brief Makes the current exception the flowgraph's error. Call this in a catch clause.
     * \return WORK_DONE, for work() to return.
     */
    int fail();

private:
    gr::block& d_owner;
    std::unique_ptr<stream::gpu_calls> d_calls;
};

} // namespace gr::qec
