cmake_minimum_required(VERSION 3.25)
project(gr-qec VERSION 0.2.0 LANGUAGES C CXX)

option(ENABLE_TESTING "Build the tests and the lint target" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

find_program(CCACHE ccache)
if(CCACHE)
    # With a base folder, checkouts in different places share the cache.
    foreach(language CXX CUDA)
        set(CMAKE_${language}_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
    endforeach()
endif()

include(cmake/GnuRadio.cmake)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
# Highway's own package fails where its headers are unpacked apart from its library.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
find_library(HIGHWAY_LIBRARY NAMES hwy libhwy.so.1 REQUIRED)
add_library(qec_highway INTERFACE)
target_include_directories(qec_highway SYSTEM INTERFACE "${HIGHWAY_INCLUDE_DIR}")
target_link_libraries(qec_highway INTERFACE "${HIGHWAY_LIBRARY}")
if(SKBUILD)
    set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)
include(cmake/Cuda.cmake)
include(cmake/Folders.cmake)
include(cmake/Python.cmake)
include(cmake/Peers.cmake)

add_library(qec_warnings INTERFACE)
target_compile_options(qec_warnings INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-missing-field-initializers>
    $<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${ENABLE_TESTING}>>:-Werror=all-warnings>)

add_subdirectory(lib)
add_subdirectory(python)
if(NOT QEC_WITH_GNURADIO)
    return()
endif()
add_subdirectory(apps)
add_subdirectory(grc)
if(ENABLE_TESTING)
    enable_testing()
    add_subdirectory(tests)
    include(cmake/Lint.cmake)
endif()

file(RELATIVE_PATH QEC_BUILD_TO_SOURCE "${PROJECT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}")
configure_file(cmake/activate.in activate @ONLY)

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/gnuradio-qec")
configure_package_config_file(cmake/gnuradio-qecConfig.cmake.in gnuradio-qecConfig.cmake
                              INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(gnuradio-qecConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/gnuradio-qecConfig.cmake"
              "${PROJECT_BINARY_DIR}/gnuradio-qecConfigVersion.cmake"
        DESTINATION "${package_dir}")
install(EXPORT gnuradio-qec FILE gnuradio-qecTargets.cmake NAMESPACE gnuradio::
        DESTINATION "${package_dir}")
install(DIRECTORY include/ TYPE INCLUDE)
include(cmake/Deb.cmake)
