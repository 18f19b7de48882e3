id: qec_echo_handler
label: Echo Handler
category: '[QEC]/Rings'
flags: [python]

parameters:
-   id: function
    label: Function
    dtype: string
    default: echo
-   id: mode
    label: Runs As
    dtype: enum
    default: call
    options: [call, block, graph, kernel]
    option_labels: [Call, Thread Block, Graph, Resident Kernel]
-   id: key
    label: Routing Key
    dtype: raw
    default: None
    hide: ${ 'part' if key is None else 'none' }
-   id: num_workers
    label: Workers
    dtype: int
    default: '1'
    hide: ${ 'part' if mode in ('graph', 'kernel') else 'all' }

inputs:
-   id: calls
    domain: qec_calls
    dtype: message
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: >-
        ${ qec._grc.check_none_or_unsigned(key, 64) or
        qec._grc.check_dispatchers('device' if mode in ('block', 'kernel') else 'any', 'Runs As') }

asserts:
- ${ len(function) > 0 }
- ${ mode in ('call', 'block') or 1 <= num_workers <= 64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.echo_handler(${function}, key=${key}, mode='${mode}',
            num_workers=${num_workers if mode in ('graph', 'kernel') else 1})

documentation: |-
    Serves a function that returns its arguments, to try a ring or to measure it.

    The modes Thread Block and Resident Kernel (a persistent kernel of its own) need a Device Dispatcher.

    Without a routing key, it serves every key that has no handler of its own.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
