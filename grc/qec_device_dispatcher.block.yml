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

outputs:
-   id: calls
    domain: qec_calls
    dtype: message

asserts:
- ${ qec._grc.is_device(device) }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.device_dispatcher(device=${device})

documentation: |-
    Serves a ring from a resident kernel, with the handlers on its output.

    If one of them is a graph, the kernel fires it from the device.

    Device is auto (a GPU if there is one), cuda, cuda:N, host, a partition or a Device Mesh.

file_format: 1
