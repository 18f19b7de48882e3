// Finds and loads the shared library of a provider, which is a transport plug-in with CUDA-Q's
// bridge interface.

#pragma once

#include <string>

namespace gr::qec::ring {

/// Loads a provider, which is never unloaded, and returns its handle for dlsym(). A name with a '/'
/// is a path. Any other is looked for in gr-qec's own folder, then in the folders of
/// QEC_BRIDGE_PROVIDER_DIR, and then on the loader's path. Throws std::invalid_argument if the
/// library is not found or cannot be loaded.
void* load_provider(const std::string& provider);

} // namespace gr::qec::ring
