id: qec_ring_transport
label: Ring Transport
category: '[QEC]/Rings'
flags: [python]

parameters:
-   id: provider
    label: Provider
    dtype: string
    default: local
    options: [local, udp, shm]
-   id: arguments
    label: Arguments
    dtype: string
    default: ''
-   id: core
    label: Spin on Core
    dtype: raw
    default: None
    hide: ${ 'part' if core is None else 'none' }
-   id: outlives_faults
    label: Outlive Faults
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part

inputs:
-   id: ring
    domain: qec_ring
    dtype: message
    optional: true

outputs:
-   id: ring
    domain: qec_ring
    dtype: message
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_transport(provider, arguments) or qec._grc.check_none_or_unsigned(core, 32) }

templates:
    imports: |-
        import shlex
        from gnuradio import qec
    make: |-
        qec.ring_transport(${provider}, arguments=shlex.split(${arguments}), core=${core},
            outlives_faults=${outlives_faults})

documentation: |-
    A ring, with the transport that carries requests to it. Connect clients to its input, and dispatchers and taps to its output.

    Provider is local (this process), udp, shm, or the name or path of another provider. Arguments are the provider's flags, such as --port=5000, --name=mine, --num-slots=64 or --slot-size=512.

    It ends when its last client block ends. If it has no client block, it serves until the flowgraph is stopped.

    With Outlive Faults, a ring whose GPU has failed answers every call with status 3, and the flowgraph keeps running.

    Spin on Core is the CPU core for the thread that moves a shared ring's frames. With None, that thread sleeps when idle.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
