// This file implements the baselines of the ring benchmarks: round trips through shared memory and
// through UDP, with none of the ring code. No ring of the same kind can be faster, so `gr-qec
// bench` prints them as "floor" rows.

#include "ring/common/settings.h"
#include "ring/common/udp_socket.h"
#include "stress/ring_kernels.h"
#include "stress/round_trips.h"

#include "gpu/host_memory.h"
#include "util/portable.h"

#include <gnuradio/qec/ring/detail/frame.h>

namespace gr::qec::stress {
namespace {

using gpu::detail::acquire;
using gpu::detail::release;

/// Copies each new request flag to the reply page, until the flag is exit_flag. With `has_slot`, it
/// copies the slot first. This is the host's version of the baseline kernel.
void echo_flags(baseline_pages pages, bool has_slot) {
    for (uint32_t last = 0; last != baseline_pages::exit_flag;) {
        if (const uint32_t flag = acquire(*pages.request); flag != last) {
            if (has_slot)
                std::copy_n(pages.request + baseline_pages::slot_offset, baseline_pages::slot_words,
                            pages.reply + baseline_pages::slot_offset);
            release(*pages.reply, last = flag);
        }
    }
}

} // namespace

round_trips time_bare_memory(const std::string& device, bool has_slot, double seconds) {
    gpu::device& peer = gpu::open_device(device);
    const core_pair cores;
    gpu::shared_region memory(2 * gpu::page_bytes());
    const auto pages_at = [](uint8_t* base) {
        return baseline_pages{reinterpret_cast<uint32_t*>(base),
                              reinterpret_cast<uint32_t*>(base + gpu::page_bytes())};
    };
    const baseline_pages pages = pages_at(memory.host());
    const std::unique_ptr<gpu::queue> queue = peer.make_queue();
    if (!peer.is_cuda())
        queue->run([=] {
            util::pin_thread(cores.server);
            echo_flags(pages, has_slot);
        });
    else if constexpr (util::with_cuda)
        enqueue_baseline_kernel(*queue, pages_at(memory.seen_by(peer)), has_slot);

    // This ends the kernel or thread on any return, including an exception.
    const std::shared_ptr<void> exit_guard(nullptr, [&](void*) {
        release(*pages.request, baseline_pages::exit_flag);
        queue->record()->wait_for(std::chrono::seconds(10));
    });
    return time_round_trips(cores, seconds, [&](uint32_t number) {
        if (has_slot)
            pages.request[baseline_pages::slot_offset] = number;
        release(*pages.request, number);
        spin_until([&] { return acquire(*pages.reply) == number; });
    });
}

round_trips time_bare_udp(double seconds) {
    const core_pair cores;
    ring::udp_socket server(1, ring::default_slot_bytes);
    ring::udp_socket client(1, ring::default_slot_bytes);
    client.connect(ring::loopback, server.bind(ring::loopback, 0));
    std::jthread echo([&](const std::stop_token& stop) {
        for (uint8_t slot[ring::default_slot_bytes] = {}; !stop.stop_requested();) {
            sockaddr sender{};
            socklen_t size = sizeof(sender);
            if (recvfrom(server.get(), slot, sizeof(slot), 0, &sender, &size) > 0)
                sendto(server.get(), slot, sizeof(slot), 0, &sender, size);
        }
    });
    util::pin_thread(cores.server, echo.native_handle());
    uint8_t slot[ring::default_slot_bytes] = {};
    return time_round_trips(cores, seconds, [&](uint32_t /*number*/) {
        send(client.get(), slot, ring::detail::header_bytes + echo_bytes, 0);
        spin_until([&] { return recv(client.get(), slot, sizeof(slot), 0) > 0; });
    });
}

} // namespace gr::qec::stress
