id: qec_device_dispatcher
label: Device Dispatcher
category: '[QEC]/Rings'
flags: [python]

parameters:
-   id: device
    label: Device
    dtype: string
    default: auto
    options: [auto, cuda, host]
    hide: part

inputs:
-   id: ring
    domain: qec_ring
    dtype: message
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_device(device) }

outputs:
-   id: calls
    domain: qec_calls
    dtype: message

templates:
    imports: from gnuradio import qec
    make: |-
        qec.device_dispatcher(device=${device})

documentation: |-
    Serves a ring from a persistent kernel, with the handlers that are connected to its output.

    If a handler is a CUDA graph, the kernel launches that graph from the device.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
