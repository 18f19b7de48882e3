id: qec_ring_handler
label: Python Handler
category: '[QEC]/Rings'
flags: [python]

parameters:
-   id: function
    label: Function
    dtype: string
    default: reverse
-   id: handle
    label: Callable
    dtype: raw
    default: 'lambda args: args[::-1]'
-   id: key
    label: Routing Key
    dtype: raw
    default: None
    hide: ${ 'part' if key is None else 'none' }

inputs:
-   id: calls
    domain: qec_calls
    dtype: message
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_none_or_unsigned(key, 64) or qec._grc.check_dispatchers('host') }

asserts:
- ${ len(function) > 0 }
- ${ callable(handle) }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.ring_handler(${function}, ${handle}, key=${key})

documentation: |-
    Serves a function with a Python callable, on a Host Dispatcher. It is meant for prototyping.

    The callable gets the arguments as bytes, including the routing key. It returns bytes or an array as the result, None for no result, or an int as the status.

    Without a routing key, it serves every key that has no handler of its own.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
