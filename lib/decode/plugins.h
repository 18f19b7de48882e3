#pragma once

namespace gr::qec::decode {

/// Lets each library in our folder `decoders` and in GR_QEC_DECODER_PATH register its decoders,
/// once in a process. Every call throws std::invalid_argument if one of them could not.
void load_plugins();

} // namespace gr::qec::decode
