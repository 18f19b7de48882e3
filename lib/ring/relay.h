#pragma once

#include "ring/settings.h"
#include "ring/slot_ring.h"
#include "ring/transport.h"

namespace gr::qec::ring {

/// The base of our transports: it fills a ring from a wire in order of arrival, and sends the
/// replies in that order. A derived class calls disconnect() in its destructor.
class relay : public transport, private pump {
public:
    detail::geometry shape() const final { return d_view.shape; }
    arguments ignored_arguments() const final { return d_ignored; }
    detail::slots_view slots(gpu::device& reader) final { return d_ring.seen_by(reader); }
    pump* own_pump() final { return this; }
    void launch(std::optional<unsigned> core) final;
    bool is_drained() const override;
    void disconnect() override;

protected:
    relay(const detail::geometry& shape, settings& given);

    /// After the derived class has read its own.
    void ignore_the_rest_of(const settings& given) { d_ignored = given.unread(); }

    /// Puts a frame there and notes its sender by the slot. Returns its length, or no_frame.
    virtual uint32_t receive(uint32_t slot, uint8_t* frame) = 0;
    /// A length of 0 means that the frame was dropped. The reply's slot may be scribbled on. False
    /// if it should be tried again.
    virtual bool send(uint32_t slot, uint8_t* reply, uint32_t length) = 0;
    virtual void await_frame(std::chrono::nanoseconds time) { std::this_thread::sleep_for(time); }

private:
    bool turn() final;
    void doze(std::chrono::nanoseconds time) final;
    bool send_next();
    bool receive_next();

    slot_ring d_ring;
    const detail::slots_view d_view;
    arguments d_ignored;
    detail::position d_filled;
    detail::position d_sent;
    std::atomic<uint32_t> d_num_unanswered{0};
    std::jthread d_thread;
};

} // namespace gr::qec::ring
