# The C++ tests link these two sets of objects, since the library hides most of their symbols.

# The stream layer and its soak, with what they need.
add_library(qec_streaming OBJECT
    gpu/awake.cc
    gpu/device.cc
    gpu/host_device.cc
    gpu/host_memory.cc
    gpu/parallel.cc
    gpu/sparse_rows.cc
    gpu/thread_team.cc
    kernels/arithmetic.cc
    kernels/parity_map.cc
    kernels/readout.cc
    kernels/row_copy.cc
    stream/cuda_buffer.cc
    stream/edge.cc
    stream/gpu_block.cc
    stream/gpu_calls.cc
    stream/gpu_ports.cc
    stream/graph_state.cc
    stream/ledger.cc
    stream/member.cc
    blocks/arithmetic_impl.cc
    blocks/copying_impl.cc
    blocks/endpoints_impl.cc
    blocks/regrouping_impl.cc
    trials/soak.cc
    trials/soak_blocks.cc
    trials/soak_graph.cc
    trials/soak_kernels.cc)

add_library(qec_decoding OBJECT
    model/basis.cc
    model/bicycle_code.cc
    model/builtin_circuits.cc
    model/circuit.cc
    model/detector_matrix.cc
    model/error_model.cc
    model/error_sampler.cc
    model/file.cc
    model/limits.cc
    model/model.cc
    model/null_space.cc
    model/parity_rules.cc
    model/shot_format.cc
    model/shot_lines.cc
    model/shot_reader.cc
    model/shot_writer.cc
    model/stim_sampler.cc
    model/stim_text.cc
    decode/decoder.cc
    decode/parameter_set.cc
    decode/shot_frame.cc
    decode/pymatching/matching_graph.cc
    decode/pymatching/pymatching.cc
    decode/relay_bp/bank_order.cc
    decode/relay_bp/packed_layout.cc
    decode/relay_bp/packed_plan.cc
    decode/relay_bp/plain_plan.cc
    decode/relay_bp/problem.cc
    decode/relay_bp/relay_bp.cc
    decode/bare_run.cc)

if(QEC_WITH_CUDA)
    target_sources(qec_streaming PRIVATE
        gpu/cuda_device.cc
        gpu/cuda_ring.cc
        kernels/arithmetic.cu
        kernels/bit_packing.cu
        kernels/parity_map.cu
        kernels/readout.cu
        kernels/row_copy.cu
        trials/soak_kernels.cu)
    target_sources(qec_decoding PRIVATE
        model/error_sampler.cu
        decode/relay_bp/packed_kernel.cu
        decode/relay_bp/plain_kernel.cu)
    foreach(target qec_streaming qec_decoding)
        target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda -lineinfo>)
    endforeach()
endif()

# Both back ends must round alike.
set_source_files_properties(decode/relay_bp/plain_plan.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set_source_files_properties(decode/relay_bp/plain_kernel.cu PROPERTIES COMPILE_OPTIONS --fmad=false)

# The private headers, for the bindings and the tests too.
add_library(qec_headers INTERFACE)
target_include_directories(qec_headers INTERFACE . "${PROJECT_SOURCE_DIR}/include")
target_include_directories(qec_headers SYSTEM INTERFACE "${RANDOM123_INCLUDE_DIR}")
target_compile_definitions(qec_headers INTERFACE QEC_WITH_CUDA=$<BOOL:${QEC_WITH_CUDA}>)
target_link_libraries(qec_headers INTERFACE qec_warnings fmt::fmt)

set(cuda_runtime $<$<BOOL:${QEC_WITH_CUDA}>:CUDA::cudart_static>)
add_library(qec_streaming_needs INTERFACE)
target_link_libraries(qec_streaming_needs INTERFACE
    qec_headers gnuradio::gnuradio-runtime Volk::volk Threads::Threads ${cuda_runtime})
target_link_libraries(qec_streaming PUBLIC qec_streaming_needs)
target_link_libraries(qec_decoding PUBLIC qec_headers qec_peers ${cuda_runtime})

add_library(gnuradio-qec SHARED
    blocks/bits_impl.cc
    blocks/circuit_sampler_impl.cc
    blocks/decoder_impl.cc
    blocks/detection_events_impl.cc
    blocks/error_counter_impl.cc
    blocks/model_sampler_impl.cc
    blocks/readout_impl.cc
    blocks/shot_file_sink_impl.cc
    blocks/shot_file_source_impl.cc
    trials/stream_bench.cc)
add_library(gnuradio::gnuradio-qec ALIAS gnuradio-qec)
target_include_directories(gnuradio-qec PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(gnuradio-qec PUBLIC cxx_std_20)
target_link_libraries(gnuradio-qec PUBLIC gnuradio::gnuradio-runtime PRIVATE qec_streaming qec_decoding)
# Another Stim or CUDA runtime may be in the process, so ours stay hidden.
target_link_options(gnuradio-qec PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
set_target_properties(gnuradio-qec PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
install(TARGETS gnuradio-qec EXPORT gnuradio-qec)
