find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(qec_tests EXCLUDE_FROM_ALL
    decode/packed_layout_test.cc
    gpu/device_test.cc
    model/parity_rules_test.cc
    stream/cuda_buffer_test.cc
    stream/edge_test.cc
    stream/failure_test.cc
    stream/test_blocks.cc)
if(QEC_WITH_CUDA)
    target_sources(qec_tests PRIVATE stream/test_kernels.cu)
    target_compile_options(qec_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
endif()
target_include_directories(qec_tests PRIVATE .)
target_link_libraries(qec_tests PRIVATE qec_core GTest::gtest_main)
gtest_discover_tests(qec_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 120)
