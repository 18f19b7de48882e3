// tests/CMakeLists.txt generates a copy of lib/stream/edge.cc that asks before each of its waits
// whether to perform it. This file declares what that copy shares with missing_wait_test.cc.

#pragma once

namespace gr::qec::test {

/// Returns whether to perform a wait. The waits are numbered from 0, in the order of the source.
bool keeps_wait(int number);
/// The number of waits in edge.cc. The generated copy defines it.
extern const int num_waits;

} // namespace gr::qec::test
