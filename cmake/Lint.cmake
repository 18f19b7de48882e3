# The `lint` target: clang-format, clang-tidy, ruff and mypy.
# Findings differ between releases, so the ones that CI has come first.
find_program(CLANG_FORMAT NAMES clang-format-14 clang-format REQUIRED)
find_program(CLANG_TIDY NAMES clang-tidy-22 clang-tidy REQUIRED)
find_package(GTest REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 REQUIRED)

set(patterns)
foreach(folder apps include lib python tests examples)
    foreach(suffix h cc cu cuh)
        list(APPEND patterns "${PROJECT_SOURCE_DIR}/${folder}/*.${suffix}")
    endforeach()
endforeach()
file(GLOB_RECURSE formatted CONFIGURE_DEPENDS ${patterns})
# Programs that pin a release never change, whatever a later formatter prefers.
list(FILTER formatted EXCLUDE REGEX "/tests/compat/")

# GNU Radio has no types. This tells mypy that its modules exist, beside ours.
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/python/gnuradio/__init__.pyi"
     CONTENT "from typing import Any\n\ndef __getattr__(name: str) -> Any: ...\n")

add_custom_target(lint
    COMMAND "${CLANG_FORMAT}" --dry-run --Werror ${formatted}
    COMMAND "${Python_EXECUTABLE}" -m ruff format --check --quiet
    COMMAND "${Python_EXECUTABLE}" -m ruff check --quiet
    # mypy reads the build's copy of the packages, where the generated stubs are.
    COMMAND "${CMAKE_COMMAND}" -E env "MYPYPATH=${PROJECT_BINARY_DIR}/python"
            "${Python_EXECUTABLE}" -m mypy --no-error-summary "${PROJECT_BINARY_DIR}/python/gr_qec"
            "${PROJECT_BINARY_DIR}/python/gnuradio/qec" examples
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "clang-format, ruff and mypy")
add_dependencies(lint qec_stub)

# clang-tidy too reads each folder as one unit, and again only when an object of that folder was
# rebuilt. It cannot parse current CUDA headers as CUDA, so .cu files are left to nvcc, with
# warnings as errors.
set(tidied_targets qec_gpu qec_streaming qec_rings qec_decoding qec_service qec_blocks qec_soak qec_stress
                   gnuradio-qec _native qec_python qec_tests qec_wait_tests qec_fuzzer
                   cudaq-realtime-bridge-udp cudaq-realtime-bridge-blocking)
if(QEC_WITH_CUDA)
    list(APPEND tidied_targets range_recorder)
endif()
set(units)
foreach(target ${tidied_targets})
    get_target_property(sources ${target} SOURCES)
    get_target_property(source_dir ${target} SOURCE_DIR)
    list(FILTER sources INCLUDE REGEX "/.*\\.cc$")
    foreach(source ${sources})
        folder_name("${source_dir}" "${source}" unit)
        list(APPEND units ${unit})
        string(APPEND ${unit}_text "#include \"${source_dir}/${source}\" // NOLINT\n")
        list(APPEND ${unit}_objects
             "$<FILTER:$<TARGET_OBJECTS:${target}>,INCLUDE,/unity_${unit}_cxx|/${source}\\.o$>")
    endforeach()
endforeach()
list(REMOVE_DUPLICATES units)

# Never built: it only puts the units' flags into the compilation database.
add_library(tidy_units OBJECT EXCLUDE_FROM_ALL)
target_link_libraries(tidy_units PRIVATE qec_streaming_needs qec_peers pybind11::module GTest::gtest
                      qec_highway yaml-cpp::yaml-cpp)
target_include_directories(tidy_units PRIVATE tests)
target_compile_definitions(tidy_units PRIVATE QEC_VERSION="" QEC_OPEN=open_udp KIND=1
                           QEC_CUDA_LIBRARY_DIR="" QEC_WITH_GNURADIO=1)

set(stamps)
foreach(unit ${units})
    set(file "${PROJECT_BINARY_DIR}/tidy/${unit}.cc")
    file(CONFIGURE OUTPUT "${file}" CONTENT "${${unit}_text}")
    target_sources(tidy_units PRIVATE "${file}")
    add_custom_command(OUTPUT "${file}.done"
        COMMAND "${CLANG_TIDY}" --quiet -p "${PROJECT_BINARY_DIR}" --extra-arg=-fno-caret-diagnostics
                "--config-file=${PROJECT_SOURCE_DIR}/.clang-tidy" "${file}"
        COMMAND "${CMAKE_COMMAND}" -E touch "${file}.done"
        DEPENDS ${${unit}_objects} "${PROJECT_SOURCE_DIR}/.clang-tidy"
        COMMENT "clang-tidy ${unit}")
    list(APPEND stamps "${file}.done")
endforeach()
add_custom_target(tidy DEPENDS ${stamps})
add_dependencies(tidy ${tidied_targets})
add_dependencies(lint tidy)
