#pragma once

// tests/CMakeLists.txt makes a copy of edge.cc that asks before each of its waits.

namespace gr::qec::test {

/// The waits are numbered in the order of the source.
bool keeps_wait(int number);
extern const int num_waits;

} // namespace gr::qec::test
