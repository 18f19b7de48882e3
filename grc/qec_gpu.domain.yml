# The GRC domain of GPU blocks' stream ports. They connect to each other and to stock blocks.
id: qec_gpu
label: QEC GPU
color: "#76b900"

multiple_connections_per_input: false
multiple_connections_per_output: true

templates:
-   type: [qec_gpu, qec_gpu]
    connect: &connect self.connect(${ make_port_sig(source) }, ${ make_port_sig(sink) })
-   type: [qec_gpu, stream]
    connect: *connect
-   type: [stream, qec_gpu]
    connect: *connect
