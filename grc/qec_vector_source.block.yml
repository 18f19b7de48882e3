id: qec_vector_source
label: GPU Vector Source
category: '[QEC]/Sources'
flags: [python]

parameters:
-   id: type
    label: Type
    dtype: enum
    default: byte
    options: [complex, float, int, short, byte, f64]
    option_attributes:
        numpy: [complex64, float32, int32, int16, uint8, float64]
        size: [8, 4, 4, 2, 1, 8]
    hide: part
-   id: vlen
    label: Vector Length
    dtype: int
    default: '1'
    hide: ${ 'part' if vlen == 1 else 'none' }
-   id: data
    label: Numbers
    dtype: raw
    default: '[0, 1, 2]'
-   id: repeat
    label: Repeat
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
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

outputs:
-   domain: qec_gpu
    dtype: ${ type }
    vlen: ${ vlen }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_numbers(data, type.numpy, vlen, repeat) or qec._grc.check_device(device) }

asserts:
- ${ 0 < vlen <= 2**30 // type.size }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.vector_source('${type.numpy}', ${data}, vlen=${vlen}, repeat=${repeat},
            device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Outputs the given numbers, which it copies to the GPU once. With Repeat it starts again after the last, and never ends.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
