# The GRC domain of GPU blocks' stream ports. They connect to each other and to stock blocks.
id: qec_gpu
label: QEC GPU
color: "#76b900"

multiple_connections_per_input: false
multiple_connections_per_output: true

# GRC numbers all of a block's ports, the hidden ones too. The decoder block numbers only the outputs
# that it was given, so its port's number is the position among those that are shown.
templates:
-   type: [qec_gpu, qec_gpu]
    connect: &connect |-
        % if source.parent.key == 'qec_decoder':
        self.connect((self.${ source.parent.name }, ${ source.parent.active_sources.index(source) }), ${ make_port_sig(sink) })\
        % else:
        self.connect(${ make_port_sig(source) }, ${ make_port_sig(sink) })\
        % endif
-   type: [qec_gpu, stream]
    connect: *connect
-   type: [stream, qec_gpu]
    connect: *connect
