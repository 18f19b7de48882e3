id: qec_throttle
label: GPU Throttle
category: '[QEC]/Streams'
flags: [throttle, python]

parameters:
-   id: type
    label: Type
    dtype: enum
    default: byte
    options: [complex, float, int, short, byte, f64]
    option_attributes:
        size: [8, 4, 4, 2, 1, 8]
    hide: part
-   id: vlen
    label: Vector Length
    dtype: int
    default: '1'
    hide: ${ 'part' if vlen == 1 else 'none' }
-   id: items_per_second
    label: Items a Second
    dtype: real
    default: '1000'
-   id: device
    label: Device
    dtype: string
    default: auto
    options: [auto, cuda, host]
    hide: part
-   id: ring_bytes
    label: Ring Bytes
    category: Advanced
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: qec_gpu
    dtype: ${ type }
    vlen: ${ vlen }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_device(device) }
-   id: rate
    domain: message
    optional: true

outputs:
-   domain: qec_gpu
    dtype: ${ type }
    vlen: ${ vlen }

asserts:
- ${ 0 < vlen <= 2**30 // type.size }
- ${ 0 < items_per_second < float('inf') }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.throttle(${type.size} * ${vlen}, ${items_per_second},
            device=${device}, ring_bytes=${ring_bytes})
    callbacks:
    - set_rate(${items_per_second})

documentation: |-
    Copies its input no faster than the given rate.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, only Items a Second can change, also by a number on the message port.

file_format: 1
