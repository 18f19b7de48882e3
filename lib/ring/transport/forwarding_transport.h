// The base of the udp, shm and local transports. It forwards frames between their clients and a
// ring of slots in CUDA-Q's layout, which dispatchers poll.

#pragma once

#include "ring/transport/provider_options.h"
#include "ring/transport/slot_ring.h"
#include "ring/transport/transport.h"

#include <array>

namespace gr::qec::ring {

/// Fills the ring with requests in their order of arrival, and sends each client's replies in the
/// order of its requests. A derived class supplies receive() and send(). It must call disconnect()
/// in its destructor, so that the forwarding thread no longer calls them.
class forwarding_transport : public transport, private progress_loop {
public:
    detail::geometry shape() const final { return d_view.shape; }
    arguments ignored_arguments() const final { return d_ignored; }
    detail::slots_view slots(gpu::device& reader) final { return d_ring.seen_by(reader); }
    progress_loop* inline_progress_loop() final { return this; }
    void launch(std::optional<unsigned> core) final;
    void await_request(std::chrono::nanoseconds time) final;
    bool is_drained() const override;
    void disconnect() override;

protected:
    explicit forwarding_transport(const provider_options& options);

    /// The number of sources, which are the groups of clients within which replies keep their
    /// order.
    static constexpr uint32_t num_sources = 1024;

    /// Copies a waiting request to `frame` without blocking, and remembers its sender under `slot`.
    /// The result's `source` must be below `num_sources`.
    virtual detail::poll_result receive(uint32_t slot, uint8_t* frame) = 0;
    /// Sends a reply to the sender of the request in `slot`, and returns false if it should be
    /// tried again later. A length of 0 means that the request was dropped. The function may
    /// overwrite the reply's slot.
    virtual bool send(uint32_t slot, uint8_t* reply, uint32_t length) = 0;
    /// Sleeps for at most `time`. From `long_sleep` on, a request must end the sleep.
    virtual void await_frame(std::chrono::nanoseconds time) = 0;
    /// The longest sleep that a polling thread's backoff suggests.
    static constexpr std::chrono::nanoseconds long_sleep = std::chrono::milliseconds(1);

private:
    bool make_progress() final;
    void wait_for_frame(std::chrono::nanoseconds time) final;
    /// Sends the oldest reply that can go, if there is one, and returns whether it did.
    bool send_ready();
    /// Sends a slot's reply, if it is ready and all earlier replies to its source have gone.
    bool try_send(uint32_t slot);
    /// Moves one request into the ring, if one is waiting and the next slot is free.
    bool receive_next();

    slot_ring d_ring;
    /// The ring at its host addresses.
    const detail::slots_view d_view;
    /// The arguments that the provider did not recognise.
    const arguments d_ignored;
    /// The position at which the next request goes.
    detail::position d_filled;
    /// The position of the oldest request whose reply has not been sent.
    detail::position d_sent;

    /// Says when a slot's reply may be sent: after `sequence` earlier replies to its source.
    struct reply_order {
        uint32_t source;
        uint32_t sequence;
        bool is_sent;
    };
    std::vector<reply_order> d_order_of_slot;
    /// The requests received from each source, and the replies sent to it.
    std::array<uint32_t, num_sources> d_num_received{};
    std::array<uint32_t, num_sources> d_num_sent{};
    /// The distance from `d_sent` to `d_filled`, for is_drained() to read on another thread.
    std::atomic<uint32_t> d_num_unanswered{0};
    /// The length of the last sleep in await_request().
    std::chrono::nanoseconds d_last_sleep{};
    std::jthread d_thread;
};

} // namespace gr::qec::ring
