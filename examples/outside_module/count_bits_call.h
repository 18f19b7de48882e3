// Declares the ring function `count_bits`, so that code which nvcc does not compile can use it.

#pragma once

#include <gnuradio/qec/ring/handler.h>

/// Returns a dispatcher action that answers a call with the number of bits that are set in its
/// arguments, as an int32.
gr::qec::ring::action count_bits_call();
