id: qec_host_dispatcher
label: Host Dispatcher
category: '[QEC]/Rings'
flags: [python]

parameters:
-   id: core
    label: Spin on Core
    dtype: raw
    default: None
    hide: ${ 'part' if core is None else 'none' }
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
- ${ qec._grc.none_or_unsigned(core, 32) }
- ${ qec._grc.is_device(device) }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.host_dispatcher(device=${device}, core=${core})

documentation: |-
    Serves a ring from a host thread, with the handlers on its output.

    It spins on the given core, or sleeps when idle. Device is where its handlers' graphs run.

    Device is auto (a GPU if there is one), cuda, cuda:N, host, a partition or a Device Mesh.

file_format: 1
