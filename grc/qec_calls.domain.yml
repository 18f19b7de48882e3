# The GRC domain of the message edges that attach handlers to a dispatcher.
id: qec_calls
label: QEC Calls
color: "#8e44ad"

multiple_connections_per_input: true
multiple_connections_per_output: true

templates:
-   type: [qec_calls, qec_calls]
    connect: self.msg_connect(${ make_port_sig(source) }, ${ make_port_sig(sink) })
