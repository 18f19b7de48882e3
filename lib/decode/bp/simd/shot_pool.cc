// The queue of shots for the SIMD implementation of Relay-BP. A thread takes a chunk of the oldest
// batch under the mutex, and hands its shots to its lanes without it. The thread that finishes a
// batch's last chunk wakes the batch's submitter.

#include "decode/bp/simd/shot_pool.h"

#include "decode/api/results.h"

namespace gr::qec::decode::bp::simd {

void shot_pool::offer(const batch& shots, const std::function<void()>& start_threads) {
    if (num_to_do(shots) == 0)
        return;
    job mine{shots, num_to_do(shots)};
    std::unique_lock lock(d_mutex);
    d_open.push_back(&mine);
    d_has_open = true;
    start_threads();
    mine.ended.wait(lock, [&] { return mine.num_unfinished == 0; });
}

std::optional<shot_pool::ticket> shot_pool::taker::take() {
    if ((d_held.empty() || d_held.back().num_taken == d_held.back().size) && !draw())
        return std::nullopt;
    const auto last = std::prev(d_held.end());
    return ticket{&last->of->shots, shot_to_do(last->of->shots, last->first + last->num_taken++),
                  last};
}

void shot_pool::taker::finish(const ticket& done) {
    portion& from = *done.from;
    if (++from.num_finished < from.size)
        return;
    const std::lock_guard lock(d_pool.d_mutex);
    from.of->num_unfinished -= from.size;
    if (from.of->num_unfinished == 0)
        from.of->ended.notify_one();
    d_held.erase(done.from);
}

bool shot_pool::taker::draw() {
    if (!d_pool.d_has_open)
        return false;
    const std::lock_guard lock(d_pool.d_mutex);
    if (d_pool.d_open.empty())
        return false;
    job& oldest = *d_pool.d_open.front();
    const size_t size = std::min(d_pool.d_grain, num_to_do(oldest.shots) - oldest.next);
    d_held.push_back({&oldest, oldest.next, size});
    oldest.next += size;
    if (oldest.next == num_to_do(oldest.shots))
        d_pool.d_open.pop_front();
    d_pool.d_has_open = !d_pool.d_open.empty();
    return true;
}

} // namespace gr::qec::decode::bp::simd
