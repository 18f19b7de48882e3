# The `lint` target: clang-format, clang-tidy, ruff and mypy.
# Formatting differs between releases, so the one that CI has comes first.
find_program(CLANG_FORMAT NAMES clang-format-14 clang-format REQUIRED)
find_program(CLANG_TIDY NAMES clang-tidy-14 clang-tidy REQUIRED)

set(patterns)
foreach(folder include lib python tests examples)
    foreach(suffix h cc cu cuh)
        list(APPEND patterns "${PROJECT_SOURCE_DIR}/${folder}/*.${suffix}")
    endforeach()
endforeach()
file(GLOB_RECURSE formatted CONFIGURE_DEPENDS ${patterns})

add_custom_target(lint
    COMMAND "${CLANG_FORMAT}" --dry-run --Werror ${formatted}
    COMMAND "${Python_EXECUTABLE}" -m ruff format --check --quiet
    COMMAND "${Python_EXECUTABLE}" -m ruff check --quiet
    COMMAND "${Python_EXECUTABLE}" -m mypy --no-error-summary
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMENT "clang-format, ruff and mypy")

# clang-tidy runs again only for a file whose object was rebuilt. It cannot parse current CUDA
# headers as CUDA, so .cu files are left to nvcc, with warnings as errors.
set(stamps)
foreach(target qec_streaming qec_decoding gnuradio-qec qec_python qec_tests qec_wait_tests)
    get_target_property(sources ${target} SOURCES)
    get_target_property(source_dir ${target} SOURCE_DIR)
    get_target_property(binary_dir ${target} BINARY_DIR)
    list(FILTER sources INCLUDE REGEX "\\.cc$")
    list(REMOVE_ITEM sources edge_with_switches.cc)
    foreach(source ${sources})
        set(object "${binary_dir}/CMakeFiles/${target}.dir/${source}.o")
        add_custom_command(OUTPUT "${object}.tidy"
            COMMAND "${CLANG_TIDY}" --quiet -p "${PROJECT_BINARY_DIR}" --extra-arg=-fno-caret-diagnostics
                    "${source_dir}/${source}"
            COMMAND "${CMAKE_COMMAND}" -E touch "${object}.tidy"
            DEPENDS "${object}" "${PROJECT_SOURCE_DIR}/.clang-tidy"
            COMMENT "clang-tidy ${source}")
        list(APPEND stamps "${object}.tidy")
    endforeach()
endforeach()
add_custom_target(tidy DEPENDS ${stamps})
add_dependencies(tidy qec_python qec_tests qec_wait_tests)
add_dependencies(lint tidy)
