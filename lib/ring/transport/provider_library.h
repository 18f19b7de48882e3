#pragma once

#include <string>

namespace gr::qec::ring {

/// Loads a provider for good, and returns its handle for dlsym(). A name without a '/' is looked
/// for in our folder, then in those of QEC_BRIDGE_PROVIDER_DIR, then on the loader's path. Throws
/// std::invalid_argument.
void* load_provider(const std::string& provider);

} // namespace gr::qec::ring
