# The C++ tests link these sets of objects, since the library hides most of their symbols.

# The stream layer and its soak, with what they need.
add_library(qec_streaming OBJECT
    gpu/awaited_graph.cc
    gpu/awake.cc
    gpu/background.cc
    gpu/cores.cc
    gpu/crew.cc
    gpu/device.cc
    gpu/graph.cc
    gpu/host_device.cc
    gpu/host_memory.cc
    gpu/library_folders.cc
    gpu/mesh.cc
    gpu/parallel.cc
    gpu/placement.cc
    gpu/residency.cc
    gpu/resident.cc
    gpu/sparse_rows.cc
    gpu/staging_pool.cc
    gpu/thread_team.cc
    gpu/trace_range.cc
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
    stream/placement.cc
    blocks/arithmetic_impl.cc
    blocks/copying_impl.cc
    blocks/endpoints_impl.cc
    blocks/regrouping_impl.cc
    trials/soak.cc
    trials/soak_blocks.cc
    trials/soak_graph.cc
    trials/soak_kernels.cc)

add_library(qec_rings OBJECT
    ring/caller.cc
    ring/channel_connection.cc
    ring/channel_file.cc
    ring/channel_transport.cc
    ring/connection.cc
    ring/device_loop.cc
    ring/dispatcher.cc
    ring/echo.cc
    ring/host_loop.cc
    ring/journal.cc
    ring/lane.cc
    ring/provider_library.cc
    ring/provider_transport.cc
    ring/relay.cc
    ring/routing_table.cc
    ring/settings.cc
    ring/stand_in.cc
    ring/table_layout.cc
    ring/udp_connection.cc
    ring/udp_socket.cc
    ring/udp_transport.cc
    ring/wire_options.cc)

add_library(qec_decoding OBJECT
    model/basis.cc
    model/bicycle_code.cc
    model/builtin_circuits.cc
    model/circuit.cc
    model/detector_matrix.cc
    model/error_model.cc
    model/error_sampler.cc
    model/file.cc
    model/graph_distance.cc
    model/limits.cc
    model/model.cc
    model/null_space.cc
    model/parity_rules.cc
    model/round_kinds.cc
    model/round_sampler.cc
    model/round_sizes.cc
    model/rounds.cc
    model/shot_format.cc
    model/shot_lines.cc
    model/shot_reader.cc
    model/shot_writer.cc
    model/stim_sampler.cc
    model/stim_text.cc
    decode/array_decoder.cc
    decode/batch_stage.cc
    decode/decoder.cc
    decode/parameter_set.cc
    decode/plugins.cc
    decode/shares.cc
    decode/shot_frame.cc
    decode/shot_runner.cc
    decode/shown_errors.cc
    decode/spread.cc
    decode/lut/lut.cc
    decode/matching/clerks.cc
    decode/matching/matching.cc
    decode/matching/path_table.cc
    decode/osd/bp_osd.cc
    decode/osd/plan.cc
    decode/pymatching/matching_graph.cc
    decode/pymatching/pymatching.cc
    decode/relay_bp/bank_order.cc
    decode/relay_bp/fitted/fitting.cc
    decode/relay_bp/fitted/ghosts.cc
    decode/relay_bp/fitted/layout.cc
    decode/relay_bp/fitted/locality.cc
    decode/relay_bp/fitted/owners.cc
    decode/relay_bp/fitted/partition.cc
    decode/relay_bp/fitted/program.cc
    decode/relay_bp/fitted/seating.cc
    decode/relay_bp/grid.cc
    decode/relay_bp/half_limits.cc
    decode/relay_bp/lanes/gamma_rows.cc
    decode/relay_bp/lanes/lane_decoder.cc
    decode/relay_bp/lanes/lane_state.cc
    decode/relay_bp/lanes/layout.cc
    decode/relay_bp/lanes/plan.cc
    decode/relay_bp/lanes/shot_pool.cc
    decode/relay_bp/lanes/sweep.cc
    decode/relay_bp/packed_layout.cc
    decode/relay_bp/plain_plan.cc
    decode/relay_bp/planning.cc
    decode/relay_bp/problem.cc
    decode/relay_bp/qldpc_keys.cc
    decode/relay_bp/race_plan.cc
    decode/relay_bp/relay_bp.cc
    decode/windows/batches.cc
    decode/windows/live.cc
    decode/windows/plan.cc
    decode/windows/window_model.cc
    decode/bare_run.cc)

add_library(qec_service OBJECT
    service/chunks.cc
    service/config.cc
    service/configured.cc
    service/decoder_client.cc
    service/device_served.cc
    service/directory.cc
    service/flat_yaml.cc
    service/host_served.cc
    service/requests.cc
    service/round_assembler.cc
    service/served_decoder.cc
    service/window_keys.cc
    service/windowed_served.cc
    service/yaml_field.cc)

# The text of the kernel that is compiled at run time.
set(entries)
foreach(name schedule.h fitted/arguments.h fitted/exchange.cuh fitted/instructions.cuh
             fitted/kernel.cuh fitted/phases.cuh)
    set(path "${CMAKE_CURRENT_SOURCE_DIR}/decode/relay_bp/${name}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
    file(READ "${path}" text)
    string(APPEND entries "{\"decode/relay_bp/${name}\", R\"text(${text})text\"},\n")
endforeach()
file(CONFIGURE OUTPUT kernel_files.cc @ONLY CONTENT [[
#include "decode/relay_bp/fitted/program.h"
const std::map<std::string, std::string>& gr::qec::decode::relay::fitted::kernel_files() {
    static const std::map<std::string, std::string> files{@entries@};
    return files;
}
]])
target_sources(qec_decoding PRIVATE kernel_files.cc)

if(QEC_WITH_CUDA)
    target_compile_definitions(qec_decoding PRIVATE QEC_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
    target_sources(qec_service PRIVATE service/device_calls.cu)
    target_sources(qec_streaming PRIVATE
        gpu/cuda_device.cc
        gpu/cuda_graph.cc
        gpu/cuda_partition.cc
        gpu/cuda_ring.cc
        gpu/graph.cu
        gpu/small_kernels.cc
        kernels/arithmetic.cu
        kernels/bit_packing.cu
        kernels/parity_map.cu
        kernels/readout.cu
        kernels/row_copy.cu
        kernels/running_totals.cu
        trials/soak_kernels.cu)
    target_sources(qec_decoding PRIVATE
        model/error_sampler.cu
        decode/lut/look_up.cu
        decode/matching/kernel.cu
        decode/osd/kernel.cu
        decode/relay_bp/fitted/gammas.cu
        decode/relay_bp/fitted/plan.cc
        decode/relay_bp/fitted/tables.cc
        decode/relay_bp/packed_kernel.cu
        decode/relay_bp/packed_plan.cc
        decode/relay_bp/plain_kernel.cu
        decode/relay_bp/race.cu
        decode/windows/batch_kernels.cu
        gpu/compiled_kernel.cc
        gpu/compiler.cc)
    target_sources(qec_rings PRIVATE ring/echo.cu trials/ring_kernels.cu)
    foreach(target qec_streaming qec_rings qec_decoding qec_service)
        target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda -lineinfo>)
    endforeach()
endif()

# Both back ends must round alike.
set_source_files_properties(decode/relay_bp/lanes/sweep.cc decode/relay_bp/plain_plan.cc
                            decode/osd/plan.cc service/device_served.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set_source_files_properties(decode/osd/kernel.cu decode/relay_bp/plain_kernel.cu service/device_calls.cu
                            PROPERTIES COMPILE_OPTIONS --fmad=false)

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
target_link_libraries(qec_rings PUBLIC qec_headers ${CMAKE_DL_LIBS})
target_link_libraries(qec_decoding PUBLIC qec_headers qec_peers qec_highway ${cuda_runtime})
target_link_libraries(qec_service PUBLIC qec_headers yaml-cpp::yaml-cpp)

add_library(gnuradio-qec SHARED
    blocks/bit_rates_impl.cc
    blocks/bits_impl.cc
    blocks/circuit_sampler_impl.cc
    blocks/client_block.cc
    blocks/decoder_handler_impl.cc
    blocks/decoder_impl.cc
    blocks/detection_events_impl.cc
    blocks/error_counter_impl.cc
    blocks/model_sampler_impl.cc
    blocks/readout_impl.cc
    blocks/remote_decoder_impl.cc
    blocks/ring_client_impl.cc
    blocks/ring_dispatchers_impl.cc
    blocks/ring_handlers_impl.cc
    blocks/ring_tap_impl.cc
    blocks/ring_transport_impl.cc
    blocks/ring_wiring.cc
    blocks/round_sampler_impl.cc
    blocks/shot_file_sink_impl.cc
    blocks/shot_file_source_impl.cc
    blocks/window_decoder_impl.cc
    server/export.cc
    server/hop_log.cc
    server/invocation.cc
    server/output.cc
    server/process.cc
    server/report.cc
    server/ring_choice.cc
    server/server.cc
    server/station.cc
    trials/ring_bench.cc
    trials/ring_floors.cc
    trials/ring_soak.cc
    trials/stream_bench.cc)
# A test links its own copy in place of this one.
set_source_files_properties(stream/edge.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
compile_by_folder(qec_streaming qec_rings qec_decoding qec_service gnuradio-qec)
add_library(gnuradio::gnuradio-qec ALIAS gnuradio-qec)
target_include_directories(gnuradio-qec PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(gnuradio-qec PUBLIC cxx_std_20)
target_link_libraries(gnuradio-qec PUBLIC gnuradio::gnuradio-runtime 
                      PRIVATE qec_streaming qec_rings qec_decoding qec_service)
# Another Stim or CUDA runtime may be in the process, so ours stay hidden.
target_link_options(gnuradio-qec PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
if(NOT SKBUILD) # a wheel would hold a copy for each link
    set_target_properties(gnuradio-qec PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
endif()
install(TARGETS gnuradio-qec EXPORT gnuradio-qec)

# Our providers, in the folder beside the library where it looks first.
foreach(name udp shm)
    add_library(cudaq-realtime-bridge-${name} MODULE ring/provider_export.cc)
    target_compile_definitions(cudaq-realtime-bridge-${name} PRIVATE QEC_OPEN=open_${name})
    target_link_libraries(cudaq-realtime-bridge-${name} PRIVATE gnuradio-qec qec_headers)
    target_link_options(cudaq-realtime-bridge-${name} PRIVATE LINKER:--no-undefined)
    set_target_properties(cudaq-realtime-bridge-${name} PROPERTIES
                          LIBRARY_OUTPUT_DIRECTORY gnuradio-qec INSTALL_RPATH "$ORIGIN/..")
    install(TARGETS cudaq-realtime-bridge-${name} DESTINATION "${CMAKE_INSTALL_LIBDIR}/gnuradio-qec")
endforeach()
