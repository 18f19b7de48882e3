// Lets setting up and tearing down go ahead of the threads of a large flowgraph.
//
// Allocating, pinning and freeing memory each need the driver to themselves, and some of them wait
// for the GPU's queued work. Beside hundreds of threads that launch kernels without a pause, they
// seldom get their turn. So such a call marks its time with a setup_scope, and those threads pause.

#pragma once

namespace gr::qec::gpu {

/// While any object of this class exists in the process, wait_for_setups() waits.
class setup_scope {
public:
    setup_scope();
    setup_scope(const setup_scope&) = delete;
    setup_scope& operator=(const setup_scope&) = delete;
    ~setup_scope();
};

/// Sleeps until no setup_scope has existed for a moment, since one step of a set-up is usually
/// followed by another. It returns after a quarter of a second in any case, so a set-up that waits
/// for the caller only delays it.
void wait_for_setups();

} // namespace gr::qec::gpu
