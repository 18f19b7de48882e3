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

asserts:
- ${ qec._grc.is_transport(provider, arguments) }
- ${ qec._grc.none_or_unsigned(core, 32) }

templates:
    imports: |-
        import shlex
        from gnuradio import qec
    make: |-
        qec.ring_transport(${provider}, arguments=shlex.split(${arguments}), core=${core},
            outlives_faults=${outlives_faults})

documentation: |-
    A ring, and the way into it. Clients connect to its input; dispatchers and taps to its output.

    Provider is local (this process), udp, shm, or another provider's name or path. Arguments are the provider's, such as --port=5000, --name=mine, --num-slots=64 or --slot-size=512.

    It ends with its last client block. Without one it serves until the flowgraph is stopped.

    With Outlive Faults, a ring whose GPU has failed answers status 3, and the flowgraph goes on.

    Spin on Core keeps the thread that moves a shared ring's frames on that core. With None it sleeps when idle.

file_format: 1
