#pragma once

#include <gnuradio/qec/gpu/device.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

namespace stream {
class gpu_calls;
}

/*!
 * \brief The base of a GPU block whose rates may vary.
 *
 * work() gets device addresses and only enqueues on queue(), which waits for the call's input and
 * for the readers of the space that it overwrites. Any step may throw: the error ends the flowgraph
 * and reaches the caller of qec::wait().
 *
 * gr::block is a virtual base, so your constructor gives it the name and the signatures.
 */
class QEC_API gpu_block : virtual public placed_block {
public:
    ~gpu_block() override;

    std::string device() const override;

    /// These take effect when work() returns, so they may come before the launch. Until then,
    /// nitems_read() and nitems_written() do not move.
    void consume(int port, int num_items);
    void consume_each(int num_items);
    void produce(int port, int num_items);

    bool check_topology(int num_inputs, int num_outputs) final;
    bool start() final;
    bool stop() final;
    void forecast(int num_items, gr_vector_int& num_required) final;
    int general_work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) final;
    int fixed_rate_ninput_to_noutput(int num_inputs) override;
    int fixed_rate_noutput_to_ninput(int num_outputs) override;

protected:
    /// With several queues, calls take turns on them and may run side by side.
    explicit gpu_block(const stream_options& options, size_t num_queues = 1);

    /// Takes resources before each run. An exception reaches the caller of start().
    virtual void acquire() {}
    /// On the block's thread, after every block of the flowgraph has acquired.
    virtual void begin() {}
    /// As gr::block::forecast(). By default it follows relative_rate() and history().
    virtual void need(int num_items, gr_vector_int& num_required);
    /// As gr::block::general_work().
    virtual int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) = 0;
    /// After the block's work has finished. `is_complete` is false if it was stopped, or the
    /// flowgraph failed before its input ended.
    virtual void end(bool /*is_complete*/) {}

    gpu::device& where() const;
    /// The queue of the current call, and its number.
    gpu::queue& queue() const;
    size_t queue_index() const;

    /// In work(), around what you enqueue on a queue or stream of your own.
    void wait_for_work(gpu::queue& own_queue) const;
    void mark_work_done(gpu::queue& own_queue) const;

    /// Waits for all that is on queue(), so that the host can use a result. If it returns false the
    /// flowgraph is stopping and the result is void: return 0.
    bool finish_queue() const;
    /// A long wait on the host should ask this now and then.
    bool should_stop() const;

    void dispatch_msg(pmt::pmt_t port, pmt::pmt_t message) override;

private:
    /// For steps that cannot return WORK_DONE.
    void end_if_it_throws(const std::function<void()>& step);

    std::unique_ptr<stream::gpu_calls> d_calls;
};

/// A GPU block that makes one item for each that it takes.
class QEC_API gpu_sync_block : public gpu_block {
protected:
    explicit gpu_sync_block(const stream_options& options, size_t num_queues = 1);

    /// As gr::sync_block::work().
    virtual int work(int num_items, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) = 0;

private:
    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) final;
};

/// A GPU block that makes one item for every `decimation` that it takes.
class QEC_API gpu_decim_block : public gpu_sync_block {
protected:
    gpu_decim_block(const stream_options& options, int decimation, size_t num_queues = 1);
};

/// A GPU block that makes `interpolation` items for each that it takes.
class QEC_API gpu_interp_block : public gpu_sync_block {
protected:
    gpu_interp_block(const stream_options& options, int interpolation, size_t num_queues = 1);
};

} // namespace gr::qec
