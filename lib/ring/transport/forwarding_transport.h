#pragma once

#include "ring/transport/slot_ring.h"
#include "ring/transport/transport.h"
#include "ring/transport/wire_options.h"

#include <array>

namespace gr::qec::ring {

/// The base of our transports: it fills a ring from a wire in order of arrival, and sends each
/// sender's replies in that order. A derived class calls disconnect() in its destructor.
class forwarding_transport : public transport, private progress_loop {
public:
    detail::geometry shape() const final { return d_view.shape; }
    arguments ignored_arguments() const final { return d_ignored; }
    detail::slots_view slots(gpu::device& reader) final { return d_ring.seen_by(reader); }
    progress_loop* inline_progress_loop() final { return this; }
    void launch(std::optional<unsigned> core) final;
    bool is_drained() const override;
    void disconnect() override;

protected:
    explicit forwarding_transport(const wire_options& options);

    static constexpr uint32_t num_sources = 1024;

    /// Puts a frame there and notes its sender by the slot. Senders with one `source`, which is
    /// below `num_sources`, get their replies in order.
    virtual detail::poll_result receive(uint32_t slot, uint8_t* frame) = 0;
    /// A length of 0 means that the frame was dropped. The reply's slot may be scribbled on. False
    /// if it should be tried again.
    virtual bool send(uint32_t slot, uint8_t* reply, uint32_t length) = 0;
    virtual void await_frame(std::chrono::nanoseconds time) { std::this_thread::sleep_for(time); }

private:
    bool make_progress() final;
    void wait_for_frame(std::chrono::nanoseconds time) final;
    bool send_ready();
    bool try_send(uint32_t slot);
    bool receive_next();

    slot_ring d_ring;
    const detail::slots_view d_view;
    const arguments d_ignored;
    detail::position d_filled;
    /// The oldest frame whose reply has not gone.
    detail::position d_sent;

    struct reply_order {
        uint32_t source;
        uint32_t sequence;
        bool is_sent;
    };
    std::vector<reply_order> d_order_of_slot;
    std::array<uint32_t, num_sources> d_num_received{};
    std::array<uint32_t, num_sources> d_num_sent{};
    std::atomic<uint32_t> d_num_unanswered{0};
    std::jthread d_thread;
};

} // namespace gr::qec::ring
