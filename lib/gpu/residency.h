#pragma once

#include "gpu/device.h"

#include <mutex>
#include <set>

namespace gr::qec::gpu {

class resident;

/// A device's resident kernels, and the memory whose release waits for them. Freeing or unpinning
/// would stall the caller until their shifts end.
class residency {
public:
    static residency& of(const device& owner);

    /// Those that resident kernels never take.
    int num_other_processors() const { return d_num_other_processors; }

    /// Throws std::invalid_argument if there is no room.
    void admit(resident& kernel);
    void dismiss(resident& kernel);

    /// What `take` returns, but released only when no kernel is resident or much has piled up. If
    /// `take` throws, it is tried again after releasing the pile.
    memory allocate(size_t bytes, const std::function<memory()>& take);

    explicit residency(const device& owner);

private:
    void retire(memory& region, size_t bytes);
    void release_pile();

    const std::string d_name;
    const size_t d_most_kernels;
    const int d_num_other_processors;
    std::recursive_mutex d_mutex;
    std::set<resident*> d_kernels;
    std::vector<memory> d_pile;
    size_t d_pile_bytes = 0;
};

} // namespace gr::qec::gpu
