# Finds pybind11, and the interpreter that has GNU Radio unless one is named.
if(NOT Python_EXECUTABLE)
    function(imports_gnuradio result candidate)
        execute_process(COMMAND "${candidate}" -c "import gnuradio.gr" RESULT_VARIABLE failed
                        OUTPUT_QUIET ERROR_QUIET)
        if(failed)
            set(${result} FALSE PARENT_SCOPE)
        endif()
    endfunction()
    find_program(Python_EXECUTABLE python3 VALIDATOR imports_gnuradio REQUIRED)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT QEC_WITH_GNURADIO)
    # This is the pybind11 that pip brought for the build, which works with NumPy 1 and 2.
    execute_process(COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
                    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    set(pybind11_DIR "${folder}")
    find_package(pybind11 2.12 REQUIRED)
    return()
endif()
# This must be the one that GNU Radio was built with.
find_package(pybind11 REQUIRED)

# Some builds of GNU Radio leave the compiler out of pybind11's ABI tag. A module that does not do
# the same cannot see gr::block.
add_library(gnuradio-qec-pybind INTERFACE)
file(STRINGS "${Gnuradio_DIR}/GrPybind.cmake" has_short_tag REGEX PYBIND11_BUILD_ABI)
if(has_short_tag)
    target_compile_definitions(gnuradio-qec-pybind INTERFACE PYBIND11_COMPILER_TYPE="" PYBIND11_BUILD_ABI="")
endif()
install(TARGETS gnuradio-qec-pybind EXPORT gnuradio-qec)
