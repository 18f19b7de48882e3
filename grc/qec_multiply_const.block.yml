id: qec_multiply_const
label: GPU Multiply Const
category: '[QEC]/Arithmetic'
flags: [python]

parameters:
-   id: type
    label: Type
    dtype: enum
    default: float
    options: [complex, float, int, short, byte]
    option_attributes:
        numpy: [complex64, float32, int32, int16, int8]
        size: [8, 4, 4, 2, 1]
    hide: part
-   id: constant
    label: Constant
    dtype: ${ dict(complex='complex', float='real').get(type, 'int') }
    default: '1'
-   id: vlen
    label: Vector Length
    dtype: int
    default: '1'
    hide: ${ 'part' if vlen == 1 else 'none' }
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

outputs:
-   domain: qec_gpu
    dtype: ${ type }
    vlen: ${ vlen }

asserts:
- ${ 0 < vlen <= 2**30 // type.size }
- ${ type in ('complex', 'float') or -256**type.size // 2 <= constant < 256**type.size }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.multiply_const('${type.numpy}', ${constant}, vlen=${vlen},
            device=${device}, ring_bytes=${ring_bytes})
    callbacks:
    - set_constant(${constant})

documentation: |-
    Multiplies by a constant of the items' type. Integers wrap around.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, only Constant can change.

file_format: 1
