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
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_none_or_unsigned(core, 32) or qec._grc.check_device(device) }

outputs:
-   id: calls
    domain: qec_calls
    dtype: message

templates:
    imports: from gnuradio import qec
    make: |-
        qec.host_dispatcher(device=${device}, core=${core})

documentation: |-
    Serves a ring from a host thread, with the handlers that are connected to its output.

    The thread spins on the given CPU core. Without a core, it sleeps when idle. Handlers that are CUDA graphs run on Device.

    Device is auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
