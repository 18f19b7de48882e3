#pragma once

// Loads the shared libraries through which other projects add decoders.

namespace gr::qec::decode {

/// Loads each library in our plug-in folder `decoders` and in GR_QEC_DECODER_PATH, and lets it
/// register its decoders. That happens once in a process. If it failed for one of them, this and
/// every later call throws std::invalid_argument.
void load_plugins();

} // namespace gr::qec::decode
