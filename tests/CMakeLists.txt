find_package(GTest REQUIRED)
include(GoogleTest)

add_custom_target(test_programs)

function(add_test_program name)
    add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
    target_include_directories(${name} PRIVATE .)
    target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
    target_link_libraries(${name} PRIVATE qec_streaming_needs GTest::gtest_main)
    compile_by_folder(${name})
    add_dependencies(test_programs ${name})
endfunction()

set(discovery DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
# Sets `result` to the files in this folder that match the patterns.
function(test_sources result)
    file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${ARGN})
    set(${result} ${sources} PARENT_SCOPE)
endfunction()

# These also run under ThreadSanitizer. The mesh's race test has a data race on purpose.
test_sources(threaded_tests util/*_test.cc gpu/*_test.cc ring/*_test.cc stream/*_test.cc)
list(REMOVE_ITEM threaded_tests gpu/mesh_race_test.cc)
list(APPEND threaded_tests stream/test_blocks.cc stress/soak_test.cc)
set(cuda_objects "\\.cu\\.o$")
if(QEC_WITH_CUDA)
    list(APPEND threaded_tests ring/cooperative_grid.cu stream/test_kernels.cu
         "$<FILTER:$<TARGET_OBJECTS:qec_stress>,INCLUDE,${cuda_objects}>")
endif()

test_sources(other_tests decode/*_test.cc model/*_test.cc)
add_test_program(qec_tests ${threaded_tests} ${other_tests} gpu/mesh_race_test.cc)
target_link_libraries(qec_tests PRIVATE qec_gpu qec_streaming qec_soak qec_rings qec_decoding)
gtest_discover_tests(qec_tests ${discovery})

# The soak, over a copy of edge.cc in which each wait can be left out.
set(edge "${PROJECT_SOURCE_DIR}/lib/stream/edge.cc")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${edge}")
file(READ "${edge}" code)
string(REGEX REPLACE "([ {] )(wait_(on|here)\\()" "\\1if (test::keeps_wait(__COUNTER__)) \\2"
       code "${code}")
file(CONFIGURE OUTPUT edge_with_switches.cc @ONLY CONTENT [[
#include "stress/wait_switch.h"
@code@
const int gr::qec::test::num_waits = __COUNTER__;
]])
add_test_program(qec_wait_tests stress/missing_wait_test.cc edge_with_switches.cc
                 "$<FILTER:$<TARGET_OBJECTS:qec_streaming>,EXCLUDE,/edge\\.cc>"
                 $<TARGET_OBJECTS:qec_gpu> $<TARGET_OBJECTS:qec_soak>)
gtest_discover_tests(qec_wait_tests ${discovery})

# The stream and ring layers and their tests once more, under ThreadSanitizer.
set(tsan_sources)
foreach(target qec_gpu qec_streaming qec_soak qec_rings)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cc$")
    list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/lib/")
    list(APPEND tsan_sources ${sources} "$<FILTER:$<TARGET_OBJECTS:${target}>,INCLUDE,${cuda_objects}>")
endforeach()
add_test_program(qec_tsan_tests ${threaded_tests} ${tsan_sources})
target_compile_definitions(qec_tsan_tests PRIVATE QEC_CUDA_LIBRARY_DIR="")
target_compile_options(qec_tsan_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fsanitize=thread -g1>)
target_link_options(qec_tsan_tests PRIVATE -fsanitize=thread)
set(launcher env "TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan_suppressions.txt")
# Its runtime cannot start under the widest address randomisation.
execute_process(COMMAND setarch -R true RESULT_VARIABLE failed ERROR_QUIET)
if(NOT failed)
    list(APPEND launcher setarch -R)
endif()
set_target_properties(qec_tsan_tests PROPERTIES CROSSCOMPILING_EMULATOR "${launcher}")
gtest_discover_tests(qec_tsan_tests TEST_PREFIX tsan. TEST_FILTER -*/cuda ${discovery})

set(kind 0)
foreach(name strict-order blocking no-host-view first-version fourth-version fifth-version)
    set(target cudaq-realtime-bridge-${name})
    add_library(${target} MODULE EXCLUDE_FROM_ALL providers/outside_provider.cc)
    target_compile_definitions(${target} PRIVATE KIND=${kind})
    target_link_libraries(${target} PRIVATE qec_warnings)
    set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY providers)
    add_dependencies(test_programs ${target})
    math(EXPR kind "${kind} + 1")
endforeach()

add_library(stuck_decoder MODULE EXCLUDE_FROM_ALL server/stuck_decoder.cc)
target_link_libraries(stuck_decoder PRIVATE gnuradio-qec qec_warnings)
set_target_properties(stuck_decoder PROPERTIES LIBRARY_OUTPUT_DIRECTORY providers)
add_dependencies(test_programs stuck_decoder)

if(QEC_WITH_CUDA)
    add_library(gpu_fault MODULE EXCLUDE_FROM_ALL server/gpu_fault.cu)
    add_library(range_recorder MODULE EXCLUDE_FROM_ALL stream/range_recorder.cc)
    target_include_directories(range_recorder SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    set_target_properties(gpu_fault range_recorder PROPERTIES LIBRARY_OUTPUT_DIRECTORY providers)
    add_dependencies(test_programs gpu_fault range_recorder)
endif()

# Tests build these with clang. Here they are only compiled, for the warnings and the linter.
add_library(qec_fuzzer OBJECT EXCLUDE_FROM_ALL ring/frame_fuzzer.cc config/config_fuzzer.cc
            recording/reader_fuzzer.cc)
target_link_libraries(qec_fuzzer PRIVATE qec_headers)
