# Stim's and PyMatching's C++ as one static library with hidden symbols. Stim's source release has
# no CMake file, and PyMatching's needs the network.
set(QEC_PEER_SOURCES "" CACHE PATH
    "Folder with the unpacked source releases, as stim/ and pymatching/. Empty fetches them.")
set(QEC_PIP "${Python_EXECUTABLE};-m;pip" CACHE STRING "The command that fetches them")

function(fetch_peers folder)
    set(pins "${PROJECT_SOURCE_DIR}/cmake/requirements-sources.txt")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${pins}")
    file(SHA256 "${pins}" hash)
    if(EXISTS "${folder}/downloads/${hash}")
        return()
    endif()
    message(NOTICE "gr-qec: fetching Stim's and PyMatching's sources into ${folder}")
    file(REMOVE_RECURSE "${folder}/downloads" "${folder}/stim" "${folder}/pymatching")
    execute_process(COMMAND ${QEC_PIP} --disable-pip-version-check -q download --no-deps
                            --no-binary stim,pymatching --require-hashes -r "${pins}" -d "${folder}/downloads"
                    RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "pip could not fetch ${pins}. Unpack those by hand, and set QEC_PEER_SOURCES.")
    endif()
    foreach(name stim pymatching)
        file(GLOB archive "${folder}/downloads/${name}-*.tar.gz")
        file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${folder}/downloads")
        string(REGEX REPLACE "\\.tar\\.gz$" "" unpacked "${archive}")
        file(RENAME "${unpacked}" "${folder}/${name}")
    endforeach()
    file(TOUCH "${folder}/downloads/${hash}")
endfunction()

set(peers "${QEC_PEER_SOURCES}")
if(NOT peers)
    set(peers "${PROJECT_BINARY_DIR}/deps")
    fetch_peers("${peers}")
endif()
set(stim_root "${peers}/stim/src")
set(pymatching_root "${peers}/pymatching/src")
if(NOT EXISTS "${stim_root}/stim.h" OR NOT EXISTS "${pymatching_root}/pymatching")
    message(FATAL_ERROR "Stim's and PyMatching's sources are not in ${peers}.")
endif()

if(SKBUILD)
    foreach(name stim pymatching)
        install(FILES "${peers}/${name}/LICENSE" DESTINATION "${SKBUILD_METADATA_DIR}/licenses/${name}")
    endforeach()
    # The wheel also contains these libraries, whose licences Debian and Ubuntu keep here.
    foreach(name libfmt-dev libhwy-dev librandom123-dev)
        install(FILES "/usr/share/doc/${name}/copyright" OPTIONAL
                DESTINATION "${SKBUILD_METADATA_DIR}/licenses/${name}")
    endforeach()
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
set_target_properties(qec_peers PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
set(clashing ${stim_sources} ${pymatching_sources}) # whose private names others have too
list(FILTER clashing INCLUDE REGEX "/(gate_data_[a-z_0-9]+|detector_error_model|search_graph)\\.cc$")
set_source_files_properties(${clashing} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# No kernel needs these folders, and on nvcc's command line they would keep ccache from serving
# another build folder.
target_include_directories(qec_peers SYSTEM PUBLIC "$<$<COMPILE_LANGUAGE:CXX>:${stim_root}>"
                                                   "$<$<COMPILE_LANGUAGE:CXX>:${pymatching_root}>")
target_compile_options(qec_peers PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-fno-strict-aliasing> PRIVATE -w)
