# Sets `result` to the sources in those folders and their sub-folders. Without CUDA, it leaves out
# the .cu files and the C++ files that call CUDA.
function(sources_in result)
    set(patterns)
    foreach(folder ${ARGN})
        list(APPEND patterns "${folder}/*.cc" "${folder}/*.cu")
    endforeach()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${patterns})
    if(NOT QEC_WITH_CUDA)
        list(FILTER sources EXCLUDE REGEX
             "\\.cu$|^gpu/(cuda|jit)/|^decode/bp/(jit/(plan|tables)|(half2|single)/plan)\\.cc$")
    endif()
    # Each provider's own library has this file.
    list(REMOVE_ITEM sources ring/transport/provider_export.cc)
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

# The private headers, for the bindings and the tests too.
add_library(qec_headers INTERFACE)
target_include_directories(qec_headers INTERFACE . "${PROJECT_SOURCE_DIR}/include")
target_include_directories(qec_headers SYSTEM INTERFACE "${RANDOM123_INCLUDE_DIR}")
target_compile_definitions(qec_headers INTERFACE QEC_WITH_CUDA=$<BOOL:${QEC_WITH_CUDA}>)
target_link_libraries(qec_headers INTERFACE qec_warnings fmt::fmt)

# Adds a set of objects. The C++ tests link these, since the library hides most of their symbols.
function(add_object_set name)
    add_library(${name} OBJECT ${ARGN})
    target_link_libraries(${name} PUBLIC qec_headers)
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda -lineinfo>)
    compile_by_folder(${name})
endfunction()

# A test links its own copy in place of edge.cc, and Highway includes sweep.cc once for each
# instruction set.
set_source_files_properties(stream/edge.cc decode/bp/simd/sweep.cc
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Both back ends must round alike, so neither fuses a multiplication with an addition.
set(unfused $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>)
set_source_files_properties(decode/bp/reference/kernel.cu decode/bp/single/kernel.cu
                            service/device_calls.cu
                            PROPERTIES COMPILE_OPTIONS --fmad=false)
set(cuda_runtime $<$<BOOL:${QEC_WITH_CUDA}>:CUDA::cudart_static>)

# These two sets need no GNU Radio, and are all that the package gr_qec uses. Of the kernels, it needs
# only the one that makes detection events.
set(parity_map "^kernels/parity_map")
sources_in(sources util gpu)
sources_in(kernels kernels)
list(FILTER kernels INCLUDE REGEX "${parity_map}")
add_object_set(qec_gpu ${sources} ${kernels})
target_link_libraries(qec_gpu PUBLIC Threads::Threads ${CMAKE_DL_LIBS} ${cuda_runtime})
if(QEC_WITH_CUDA)
    target_compile_definitions(qec_gpu PRIVATE QEC_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
endif()

sources_in(sources model decode pipeline)
add_object_set(qec_decoding ${sources})
target_link_libraries(qec_decoding PUBLIC qec_peers qec_highway ${cuda_runtime})
target_compile_options(qec_decoding PRIVATE ${unfused})

# The library holds the text of the kernel that NVRTC compiles at run time.
set(entries)
file(GLOB jit_headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" decode/bp/jit/*.cuh)
foreach(name decode/bp/schedule.h decode/bp/jit/arguments.h ${jit_headers})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${name}")
    file(READ "${name}" text)
    string(APPEND entries "{\"${name}\", R\"text(${text})text\"},\n")
endforeach()
file(CONFIGURE OUTPUT kernel_files.cc @ONLY CONTENT [[
#include "decode/bp/jit/program.h"
const std::map<std::string, std::string>& gr::qec::decode::bp::jit::kernel_files() {
    static const std::map<std::string, std::string> files{@entries@};
    return files;
}
]])
target_sources(qec_decoding PRIVATE kernel_files.cc)

if(NOT QEC_WITH_GNURADIO)
    return()
endif()

sources_in(sources kernels stream blocks/basic)
list(FILTER sources EXCLUDE REGEX "${parity_map}")
add_object_set(qec_streaming ${sources})
sources_in(sources ring)
add_object_set(qec_rings ${sources})
sources_in(sources service config)
add_object_set(qec_service ${sources})
sources_in(sources blocks)
list(FILTER sources EXCLUDE REGEX "^blocks/basic/")
add_object_set(qec_blocks ${sources})
sources_in(sources stress/soak)
add_object_set(qec_soak ${sources})
sources_in(sources stress)
list(FILTER sources EXCLUDE REGEX "^stress/soak/")
add_object_set(qec_stress ${sources})

add_library(qec_streaming_needs INTERFACE)
target_link_libraries(qec_streaming_needs INTERFACE
    qec_headers gnuradio::gnuradio-runtime gnuradio::gnuradio-fft Volk::volk Threads::Threads ${cuda_runtime})
foreach(target qec_streaming qec_blocks qec_soak qec_stress)
    target_link_libraries(${target} PUBLIC qec_streaming_needs)
endforeach()
target_link_libraries(qec_rings PUBLIC ${CMAKE_DL_LIBS})
target_link_libraries(qec_service PUBLIC yaml-cpp::yaml-cpp)
target_compile_options(qec_service PRIVATE ${unfused})

sources_in(sources recording server)
add_library(gnuradio-qec SHARED ${sources})
add_library(gnuradio::gnuradio-qec ALIAS gnuradio-qec)
target_include_directories(gnuradio-qec PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(gnuradio-qec PUBLIC cxx_std_20)
target_link_libraries(gnuradio-qec PUBLIC gnuradio::gnuradio-runtime
                      PRIVATE qec_gpu qec_streaming qec_rings qec_decoding qec_service qec_blocks)

# The soaks and benchmarks. Only the Python module links them, and they have no installed headers.
add_library(gnuradio-qec-stress SHARED)
target_link_libraries(gnuradio-qec-stress PRIVATE qec_soak qec_stress gnuradio-qec)
set_target_properties(gnuradio-qec-stress PROPERTIES INSTALL_RPATH "$ORIGIN")

foreach(library gnuradio-qec gnuradio-qec-stress)
    # Another Stim or CUDA runtime may be in the process, so ours stay hidden.
    target_link_options(${library} PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
    if(NOT SKBUILD) # A wheel would hold a copy for each link.
        set_target_properties(${library} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
    endif()
endforeach()
install(TARGETS gnuradio-qec EXPORT gnuradio-qec)
install(TARGETS gnuradio-qec-stress)

compile_by_folder(gnuradio-qec)

# Our providers, in the folder beside the library where it looks first.
foreach(name udp shm)
    add_library(cudaq-realtime-bridge-${name} MODULE ring/transport/provider_export.cc)
    target_compile_definitions(cudaq-realtime-bridge-${name} PRIVATE QEC_OPEN=open_${name})
    target_link_libraries(cudaq-realtime-bridge-${name} PRIVATE gnuradio-qec qec_headers)
    target_link_options(cudaq-realtime-bridge-${name} PRIVATE LINKER:--no-undefined)
    set_target_properties(cudaq-realtime-bridge-${name} PROPERTIES
                          LIBRARY_OUTPUT_DIRECTORY gnuradio-qec INSTALL_RPATH "$ORIGIN/..")
    install(TARGETS cudaq-realtime-bridge-${name} DESTINATION "${CMAKE_INSTALL_LIBDIR}/gnuradio-qec")
endforeach()
