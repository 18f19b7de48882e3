# The GRC domain of the message edges that attach clients, dispatchers and taps to a ring.
id: qec_ring
label: QEC Ring
color: "#d9730d"

multiple_connections_per_input: true
multiple_connections_per_output: true

templates:
-   type: [qec_ring, qec_ring]
    connect: self.msg_connect(${ make_port_sig(source) }, ${ make_port_sig(sink) })
