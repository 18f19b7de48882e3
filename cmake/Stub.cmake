# Generates the type stubs of the extension modules with pybind11-stubgen. The tool reads the
# signatures and docstrings of a built module, so it runs on an interpreter that can import it.

# Sets `result` to an interpreter that imports GNU Radio with that PYTHONPATH. A wheel may be built
# in a bare virtual environment, and then the interpreter behind that environment is used.
function(find_stub_interpreter result search_path)
    execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sys; print(sys._base_executable, end='')"
                    OUTPUT_VARIABLE base_interpreter)
    foreach(interpreter "${Python_EXECUTABLE}" "${base_interpreter}")
        execute_process(COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${search_path}"
                                "${interpreter}" -c "import gnuradio.gr"
                        RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE error)
        if(NOT failed)
            set(${result} "${interpreter}" PARENT_SCOPE)
            return()
        endif()
    endforeach()
    message(FATAL_ERROR "${Python_EXECUTABLE} cannot import GNU Radio:\n${error}")
endfunction()

# Puts the pinned pybind11-stubgen into `folder`, unless it is there or the interpreter has that
# release. Every way of building comes through here, so none needs the tool beforehand.
function(fetch_stubgen folder interpreter search_path)
    set(pins "${PROJECT_SOURCE_DIR}/cmake/requirements-stub.txt")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${pins}")
    file(READ "${pins}" text)
    string(REGEX MATCH "pybind11-stubgen==([^ ]+)" pin "${text}")
    set(pinned_version "${CMAKE_MATCH_1}")
    execute_process(COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${search_path}" "${interpreter}" -c
                            "import importlib.metadata as m; print(m.version('pybind11-stubgen'), end='')"
                    OUTPUT_VARIABLE found_version ERROR_QUIET)
    if(found_version STREQUAL pinned_version)
        return()
    endif()
    message(NOTICE "gr-qec: fetching ${pin} into ${folder}")
    file(REMOVE_RECURSE "${folder}")
    execute_process(COMMAND ${QEC_PIP} --disable-pip-version-check -q install --no-deps --no-user
                            --require-hashes -r "${pins}" --target "${folder}"
                    RESULT_VARIABLE failed)
    if(failed)
        message(FATAL_ERROR "pip could not fetch ${pin}. Install it for ${interpreter} by hand.")
    endif()
endfunction()

# Adds a target that writes the stub of each of the named modules beside it. Their packages are under
# `root`, and each is built by the target that has the last part of its name.
function(add_type_stubs target root)
    set(stubgen "${PROJECT_BINARY_DIR}/deps/stubgen")
    if(QEC_WITH_GNURADIO)
        set(search_path "${root}" "${stubgen}" ${unisolated_python_path})
        list(REMOVE_DUPLICATES search_path)
        list(JOIN search_path ":" search_path)
        find_stub_interpreter(interpreter "${search_path}")
    else()
        set(search_path "${root}:${stubgen}:$ENV{PYTHONPATH}")
        set(interpreter "${Python_EXECUTABLE}")
    endif()
    fetch_stubgen("${stubgen}" "${interpreter}" "${search_path}")

    set(stubs)
    set(imported_targets)
    foreach(module ${ARGN})
        string(REPLACE "." "/" path "${module}")
        cmake_path(GET path FILENAME name)
        list(APPEND imported_targets ${name})
        list(APPEND stubs "${root}/${path}.pyi")
        add_custom_command(OUTPUT "${root}/${path}.pyi"
            COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${search_path}" "${interpreter}" -m pybind11_stubgen
                    --numpy-array-use-type-var --output-dir "${root}" ${module}
            DEPENDS ${imported_targets} "${PROJECT_SOURCE_DIR}/cmake/requirements-stub.txt"
            COMMENT "Generating ${name}.pyi"
            VERBATIM)
    endforeach()
    add_custom_target(${target} ALL DEPENDS ${stubs})
endfunction()
