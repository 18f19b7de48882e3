/*!
 * \file
 * \brief The base classes of blocks whose items stay in device memory.
 */

#pragma once

#include <gnuradio/qec/gpu/device.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

namespace stream {
class gpu_calls;
}

/*!
 * \brief The base class of a GPU block whose rates may vary.
 *
 * work() gets device addresses, and only enqueues kernels on queue(). That queue already waits for
 * the call's input, and for the readers of the space that the call overwrites. Any method that you
 * override may throw: the error ends the flowgraph and reaches the caller of qec::wait().
 *
 * gr::block is a virtual base, so your constructor must give it the name and the signatures.
 */
class QEC_API gpu_block : virtual public placed_block {
public:
    ~gpu_block() override;

    /// \brief Returns the name of the device on which the block runs.
    std::string device() const override;

    /*!
     * \brief Records that this call to work() has used items of one input.
     *
     * Unlike gr::block::consume(), this takes effect when work() returns, so it may come before the
     * launch. Until then, nitems_read() does not move.
     *
     * \param port The number of the input.
     * \param num_items The number of items to add to those consumed in this call.
     * \throws std::logic_error If there is no such port, or the count is negative or more than was
     *     offered.
     */
    void consume(int port, int num_items);

    /*!
     * \brief Calls consume() for every input.
     * \param num_items The number of items to consume from each input.
     */
    void consume_each(int num_items);

    /*!
     * \brief Records that this call to work() writes items to one output.
     *
     * This takes effect when work() returns, so it may come before the launch. Until then,
     * nitems_written() does not move.
     *
     * \param port The number of the output.
     * \param num_items The number of items to add to those produced in this call.
     * \throws std::logic_error If there is no such port, or the count is negative or more than was
     *     offered.
     */
    void produce(int port, int num_items);

    /// \brief Creates the queues and calls acquire(). GNU Radio calls this before each run.
    bool check_topology(int num_inputs, int num_outputs) final;

    /// \brief Allocates the ring buffers of the block's edges and calls begin().
    bool start() final;

    /// \brief Waits for the block's enqueued work and calls end().
    bool stop() final;

    /// \brief Calls need(), and fails the flowgraph if an input can never hold that many items.
    void forecast(int num_items, gr_vector_int& num_required) final;

    /// \brief Orders queue() after the neighbours' work, and calls work().
    int general_work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) final;

    /// \brief Returns how many outputs `num_inputs` items give. That count includes the history.
    int fixed_rate_ninput_to_noutput(int num_inputs) override;

    /// \brief Returns how many inputs, with the history, are needed for `num_outputs` items.
    int fixed_rate_noutput_to_ninput(int num_outputs) override;

protected:
    /*!
     * \brief Opens the block's device, and puts its ports on that device.
     * \param options The device, and the size of the ring buffers on the block's edges.
     * \param num_queues With several queues, successive calls use them in turn and may overlap.
     * \throws std::invalid_argument If `num_queues` is 0.
     * \throws std::logic_error If the derived class has not constructed gr::block.
     */
    explicit gpu_block(const stream_options& options, size_t num_queues = 1);

    /*!
     * \brief Override this to allocate resources before each run.
     *
     * An exception from it reaches the caller of the flowgraph's start().
     */
    virtual void acquire() {}

    /*!
     * \brief Override this to prepare on the block's own thread.
     *
     * It is called after acquire() has returned for every block of the flowgraph.
     */
    virtual void begin() {}

    /*!
     * \brief Override this in place of gr::block::forecast().
     *
     * The default follows relative_rate() and history().
     *
     * \param num_items The number of output items that the scheduler would like.
     * \param num_required Receives the number of items needed on each input.
     */
    virtual void need(int num_items, gr_vector_int& num_required);

    /*!
     * \brief Enqueues one call's kernels on queue(), in place of gr::block::general_work().
     * \param num_items The largest number of items that the call may write to each output.
     * \param num_available The number of items on each input.
     * \param inputs The device address of each input's items.
     * \param outputs The device address of each output's free space.
     * \return The number of items produced on every output, WORK_CALLED_PRODUCE, or WORK_DONE.
     */
    virtual int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) = 0;

    /*!
     * \brief Override this to clean up after the block's enqueued work has finished.
     *
     * Its argument, `is_complete`, is false if the block was stopped, or if the flowgraph failed
     * before the block's input ended.
     */
    virtual void end(bool /*is_complete*/) {}

    /// \brief Returns the device on which the block runs.
    gpu::device& where() const;

    /*!
     * \brief Returns the queue of the current call.
     * \throws std::logic_error If the flowgraph has never been started.
     */
    gpu::queue& queue() const;

    /// \brief Returns the index of queue(), by which a call can choose its scratch memory.
    size_t queue_index() const;

    /*!
     * \brief Makes another queue wait for the call's input and output space.
     *
     * Call this in work(), before you enqueue on a queue or CUDA stream of your own.
     *
     * \param own_queue The queue that must wait for everything now on queue().
     */
    void wait_for_work(gpu::queue& own_queue) const;

    /*!
     * \brief Makes the work on another queue count as this call's.
     *
     * Call this in work(), after you have enqueued on a queue or CUDA stream of your own.
     *
     * \param own_queue The queue for which queue() must wait.
     */
    void mark_work_done(gpu::queue& own_queue) const;

    /*!
     * \brief Waits for everything on queue(), so that the host can use a result.
     * \return False if the flowgraph is stopping. The result is then invalid, and work() should
     *     return 0.
     */
    bool finish_queue() const;

    /// \brief Returns whether the flowgraph is stopping. Poll this during a long wait on the host.
    bool should_stop() const;

    /// \brief Calls a message handler. An exception from the handler ends the flowgraph.
    void dispatch_msg(pmt::pmt_t port, pmt::pmt_t message) override;

private:
    /// Runs a step that cannot return WORK_DONE. If the step throws, this fails the flowgraph and
    /// ends the block's thread.
    void end_if_it_throws(const std::function<void()>& step);

    std::unique_ptr<stream::gpu_calls> d_calls;
};

/// \brief The base class of a GPU block that produces one item for each that it consumes.
class QEC_API gpu_sync_block : public gpu_block {
protected:
    /*!
     * \brief Opens the block's device, and marks the block's rate as fixed.
     * \param options The device, and the size of the ring buffers on the block's edges.
     * \param num_queues With several queues, successive calls use them in turn and may overlap.
     */
    explicit gpu_sync_block(const stream_options& options, size_t num_queues = 1);

    /*!
     * \brief Enqueues one call's kernels on queue(), in place of gr::sync_block::work().
     * \param num_items The largest number of items that the call may write to each output.
     * \param inputs The device address of each input's items.
     * \param outputs The device address of each output's free space.
     * \return The number of items produced, or WORK_DONE. The matching input is consumed for you.
     */
    virtual int work(int num_items, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) = 0;

private:
    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) final;
};

/// \brief The base class of a GPU block that consumes several items for each that it produces.
class QEC_API gpu_decim_block : public gpu_sync_block {
protected:
    /*!
     * \brief Opens the block's device, and sets its rate.
     * \param options The device, and the size of the ring buffers on the block's edges.
     * \param decimation The number of input items for each output item.
     * \param num_queues With several queues, successive calls use them in turn and may overlap.
     * \throws std::invalid_argument If `decimation` is less than 1.
     */
    gpu_decim_block(const stream_options& options, int decimation, size_t num_queues = 1);
};

/// \brief The base class of a GPU block that produces several items for each that it consumes.
class QEC_API gpu_interp_block : public gpu_sync_block {
protected:
    /*!
     * \brief Opens the block's device, and sets its rate and its output multiple.
     * \param options The device, and the size of the ring buffers on the block's edges.
     * \param interpolation The number of output items for each input item.
     * \param num_queues With several queues, successive calls use them in turn and may overlap.
     * \throws std::invalid_argument If `interpolation` is less than 1.
     */
    gpu_interp_block(const stream_options& options, int interpolation, size_t num_queues = 1);
};

} // namespace gr::qec
