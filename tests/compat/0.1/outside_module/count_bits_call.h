#pragma once

#include <gnuradio/qec/ring/handler.h>

/// Answers a call with the number of bits that are set in its arguments, as an int32.
gr::qec::ring::action count_bits_call();
