# In the build tree `activate` picks the interpreter; once installed, it is the one built for.
set(interpreter "/usr/bin/env python3")
configure_file(gr-qec.in "${PROJECT_BINARY_DIR}/bin/gr-qec" @ONLY)
set(interpreter "${Python_EXECUTABLE}")
configure_file(gr-qec.in gr-qec @ONLY)
install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/gr-qec" TYPE BIN)
