# In the build tree `activate` picks the interpreter; once installed, it is the one built for.
set(interpreter "/usr/bin/env python3")
configure_file(gr-qec.in "${PROJECT_BINARY_DIR}/bin/gr-qec" @ONLY)
set(interpreter "${Python_EXECUTABLE}")
configure_file(gr-qec.in gr-qec @ONLY)
install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/gr-qec" TYPE BIN)

add_executable(decoding_server decoding_server.cc)
target_link_libraries(decoding_server PRIVATE gnuradio-qec qec_headers)
file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(decoding_server PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
                                                 INSTALL_RPATH "$ORIGIN/${to_library}")
install(TARGETS decoding_server)
