// Instantiates the GPU kernels of a Relay-BP ensemble. One lists the shots that the other members
// must decode, and the other keeps the better of two members' results.

#include "decode/bp/ensemble.h"
#include "decode/common/shot_selection.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::gpu {

template void for_each(queue&, size_t,
                       const decode::append_selected<decode::bp::needs_other_members>&);
template void for_each(queue&, size_t, const decode::bp::keep_winners&);

} // namespace gr::qec::gpu
