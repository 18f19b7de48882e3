// This file declares the directory of a flowgraph's served decoders. A call names its decoder by id
// and may arrive on any ring, so each ring needs a way to reach the decoders of the others.

#pragma once

#include "service/served_decoder.h"

#include <map>

namespace gr::qec::service {

/// Maps ids to the served decoders of one flowgraph, without owning them. It must itself be owned
/// by a std::shared_ptr.
class directory : public std::enable_shared_from_this<directory> {
public:
    /// Registers a decoder, which must happen before any ring starts. Throws std::invalid_argument
    /// if another decoder has its id.
    void add(const std::shared_ptr<served_decoder>& decoder);

    /// Returns the functions that one of the decoder's own dispatchers serves: the decoder's calls,
    /// and catch-alls that pass calls for other decoders to a host thread. Throws
    /// std::invalid_argument if the decoder's dispatch does not allow that type of dispatcher.
    std::vector<ring::function_plan> plans_for(const std::shared_ptr<served_decoder>& decoder,
                                               bool is_host_dispatcher);

    /// Returns the peak number of decoders that host threads were calling at the same time.
    uint32_t max_busy() const { return d_max_busy; }

private:
    /// One served decoder, with the count of its callers.
    struct entry {
        std::weak_ptr<served_decoder> decoder;
        /// The number of host threads that are in a call to the decoder, or waiting for their turn.
        std::atomic<uint32_t> num_callers{0};
    };

    /// Runs a call on the decoder whose id starts its payload, or fails it if there is none.
    void serve(ring::call& request);

    std::map<uint64_t, entry> d_entries;
    /// The number of decoders that have a caller now, and its peak.
    std::atomic<uint32_t> d_num_busy{0};
    std::atomic<uint32_t> d_max_busy{0};
};

} // namespace gr::qec::service
