// The queue of shots for the SIMD implementation of Relay-BP. A thread takes a chunk of the oldest
// batch under the mutex, and hands its shots to its lanes without it. The thread that finishes a
// batch's last chunk wakes the batch's submitter.

#include "decode/bp/simd/shot_pool.h"

#include "decode/api/results.h"

namespace gr::qec::decode::bp::simd {

void shot_pool::submit(const batch& shots, const std::function<void()>& start_threads) {
    if (num_to_do(shots) == 0)
        return;
    job submitted{shots, num_to_do(shots)};
    std::unique_lock lock(d_mutex);
    d_pending.push_back(&submitted);
    d_has_pending = true;
    start_threads();
    submitted.ended.wait(lock, [&] { return submitted.num_unfinished == 0; });
}

std::optional<shot_pool::shot_handle> shot_pool::consumer::take() {
    if ((d_held.empty() || d_held.back().num_taken == d_held.back().size) && !take_chunk())
        return std::nullopt;
    const auto last = std::prev(d_held.end());
    return shot_handle{&last->parent->shots,
                       shot_to_do(last->parent->shots, last->first + last->num_taken++), last};
}

void shot_pool::consumer::finish(const shot_handle& done) {
    chunk& from = *done.from;
    if (++from.num_finished < from.size)
        return;
    const std::lock_guard lock(d_pool.d_mutex);
    from.parent->num_unfinished -= from.size;
    if (from.parent->num_unfinished == 0)
        from.parent->ended.notify_one();
    d_held.erase(done.from);
}

bool shot_pool::consumer::take_chunk() {
    if (!d_pool.d_has_pending)
        return false;
    const std::lock_guard lock(d_pool.d_mutex);
    if (d_pool.d_pending.empty())
        return false;
    job& oldest = *d_pool.d_pending.front();
    const size_t size = std::min(d_pool.d_grain, num_to_do(oldest.shots) - oldest.next);
    d_held.push_back({&oldest, oldest.next, size});
    oldest.next += size;
    if (oldest.next == num_to_do(oldest.shots))
        d_pool.d_pending.pop_front();
    d_pool.d_has_pending = !d_pool.d_pending.empty();
    return true;
}

} // namespace gr::qec::decode::bp::simd
