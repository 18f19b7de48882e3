# Stim's and PyMatching's C++ as one static library with hidden symbols. Stim's source release has
# no CMake file, and PyMatching's needs the network.
set(QEC_PEER_SOURCES "${PROJECT_SOURCE_DIR}/build/deps"
    CACHE PATH "Folder that holds the unpacked source releases, as stim/ and pymatching/")
set(stim_root "${QEC_PEER_SOURCES}/stim/src")
set(pymatching_root "${QEC_PEER_SOURCES}/pymatching/src")
if(NOT EXISTS "${stim_root}/stim.h" OR NOT EXISTS "${pymatching_root}/pymatching")
    message(FATAL_ERROR "Stim's and PyMatching's sources are not in ${QEC_PEER_SOURCES}. "
                        "Run `make` once to fetch them, or set QEC_PEER_SOURCES.")
endif()

file(GLOB_RECURSE stim_sources RELATIVE "${stim_root}" "${stim_root}/stim/*.cc")
list(FILTER stim_sources EXCLUDE REGEX
     "\\.(test|perf|pybind)\\.cc$|/(diagram|cmd|py|search)/|util_top/export_|main")
list(TRANSFORM stim_sources PREPEND "${stim_root}/")
file(GLOB_RECURSE pymatching_sources RELATIVE "${pymatching_root}"
     "${pymatching_root}/pymatching/*.cc")
list(FILTER pymatching_sources EXCLUDE REGEX "\\.(test|perf|pybind)\\.cc$|/diagram/|main")
list(TRANSFORM pymatching_sources PREPEND "${pymatching_root}/")

# Stim takes its vector width from the compiler's flags, so no target may add -march.
add_library(qec_peers STATIC ${stim_sources} ${pymatching_sources})
target_include_directories(qec_peers SYSTEM PUBLIC "${stim_root}" "${pymatching_root}")
target_compile_options(qec_peers PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-fno-strict-aliasing> PRIVATE -w)
