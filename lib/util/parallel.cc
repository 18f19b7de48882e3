#include "util/parallel.h"

#include "util/thread_team.h"

namespace gr::qec::util {

void parallel_for(size_t count, size_t grain, size_t max_threads,
                  const std::function<void(size_t, size_t)>& body) {
    if (max_threads > 1 && count > grain)
        return thread_team(max_threads).run(count, grain, body);
    for (size_t index = 0; index < count; ++index)
        body(0, index);
}

} // namespace gr::qec::util
