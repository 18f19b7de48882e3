# A module of its own that adds a GPU block, a device function and a decoder.
# docs/writing-blocks.md says how to build it.
cmake_minimum_required(VERSION 3.25)
project(qec_example LANGUAGES C CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)
set(ENABLE_PYTHON OFF) # or GNU Radio's package picks another interpreter
find_package(gnuradio-qec REQUIRED)

pybind11_add_module(qec_example NO_EXTRAS count_bits.cc)
target_link_libraries(qec_example PRIVATE gnuradio::gnuradio-qec gnuradio::gnuradio-qec-pybind)

add_library(greedy_decoder MODULE greedy_decoder.cc)
target_link_libraries(greedy_decoder PRIVATE gnuradio::gnuradio-qec)
set_target_properties(greedy_decoder PROPERTIES LIBRARY_OUTPUT_DIRECTORY decoders)
install(TARGETS greedy_decoder DESTINATION "${gnuradio-qec_DECODER_DIR}")

find_program(CMAKE_CUDA_COMPILER nvcc PATHS /usr/local/cuda/bin)
if(CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "GPUs to compile for; later ones use its PTX")
    enable_language(CUDA)
    # The kernels see nothing of GNU Radio, whose headers nvcc cannot compile.
    add_library(kernels OBJECT count_bits_kernel.cu count_bits_call.cu)
    set_target_properties(kernels PROPERTIES POSITION_INDEPENDENT_CODE ON CUDA_STANDARD 17)
    target_include_directories(kernels PRIVATE
        $<TARGET_PROPERTY:gnuradio::gnuradio-qec,INTERFACE_INCLUDE_DIRECTORIES>)
    target_link_libraries(qec_example PRIVATE kernels)
    target_compile_definitions(qec_example PRIVATE WITH_CUDA)
else()
    set_source_files_properties(count_bits_call.cu PROPERTIES LANGUAGE CXX)
    target_sources(qec_example PRIVATE count_bits_call.cu)
endif()
