id: qec_ring_tap
label: Ring Tap
category: '[QEC]/Rings'
flags: [python]

parameters:
-   id: function
    label: Function
    dtype: string
    default: ''
-   id: arg_bytes
    label: Argument Bytes
    dtype: int
    default: '0'
-   id: result_bytes
    label: Result Bytes
    dtype: int
    default: '0'

inputs:
-   id: ring
    domain: qec_ring
    dtype: message

outputs:
-   label: calls
    domain: qec_gpu
    dtype: byte
    vlen: 24
-   label: payload
    domain: qec_gpu
    dtype: byte
    vlen: ${ arg_bytes or result_bytes or 1 }
    optional: true
    hide: ${ arg_bytes + result_bytes == 0 }
-   label: results
    domain: qec_gpu
    dtype: byte
    vlen: ${ max(result_bytes, 1) }
    optional: true
    hide: ${ arg_bytes * result_bytes == 0 }

asserts:
- ${ 0 <= arg_bytes <= 2**19 }
- ${ 0 <= result_bytes <= 2**19 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.ring_tap(function=${function}, arg_bytes=${arg_bytes}, result_bytes=${result_bytes})

documentation: |-
    Outputs a record of each call that a ring has served, or only of the calls to one function.

    A record has six 32-bit words: function id, request id, status, argument bytes, result bytes and nanoseconds. Each of the two sizes adds an output if it is not 0, with that many bytes of the arguments or of the result.

    A tap never delays a reply. If it falls behind it drops calls, and its num_dropped() method counts them.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
