#pragma once

#include "service/served_decoder.h"

#include <map>

namespace gr::qec::service {

/// The decoders of one flowgraph, so that any of its rings can serve any of them.
class directory : public std::enable_shared_from_this<directory> {
public:
    /// Before any ring starts. Throws std::invalid_argument if the id is taken.
    void add(const std::shared_ptr<served_decoder>& decoder);

    /// What one of the decoder's own dispatchers serves: its calls, and those for the others.
    std::vector<ring::function_plan> plans_for(const std::shared_ptr<served_decoder>& decoder,
                                               bool is_host_dispatcher);

    /// The most decoders that host threads were inside at once.
    uint32_t most_busy() const { return d_max_busy; }

private:
    struct entry {
        std::weak_ptr<served_decoder> decoder;
        std::atomic<uint32_t> num_callers{0};
    };

    void serve(ring::call& request);

    std::map<uint64_t, entry> d_entries;
    std::atomic<uint32_t> d_num_busy{0};
    std::atomic<uint32_t> d_max_busy{0};
};

} // namespace gr::qec::service
