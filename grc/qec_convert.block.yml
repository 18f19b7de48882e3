id: qec_convert
label: GPU Convert
category: '[QEC]/Arithmetic'
flags: [python]

parameters:
-   id: from_type
    label: From
    dtype: enum
    default: float64
    options: [complex64, float64, float32, int32, uint32, int16, uint16, int8, uint8]
    option_attributes:
        port: [complex, f64, float, int, int, short, short, byte, byte]
-   id: to_type
    label: To
    dtype: enum
    default: float32
    options: [complex64, float64, float32, int32, uint32, int16, uint16, int8, uint8]
    option_attributes:
        port: [complex, f64, float, int, int, short, short, byte, byte]
-   id: scale
    label: Scale
    dtype: real
    default: '1'
-   id: vlen
    label: Vector Length
    dtype: int
    default: '1'
    hide: ${ 'part' if vlen == 1 else 'none' }
-   id: interleaved
    label: Interleaved IQ
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: ${ 'none' if interleaved else 'part' }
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
    dtype: ${ from_type.port }
    vlen: ${ vlen * (2 if interleaved and from_type != 'complex64' else 1) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: >-
        ${ qec._grc.check_conversion(from_type, to_type, vlen, interleaved) or
        qec._grc.check_device(device) }

outputs:
-   domain: qec_gpu
    dtype: ${ to_type.port }
    vlen: ${ vlen * (2 if interleaved and to_type != 'complex64' else 1) }

asserts:
- ${ abs(scale) < float('inf') }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.convert('${from_type}', '${to_type}', scale=${scale}, vlen=${vlen},
            interleaved=${interleaved}, device=${device}, ring_bytes=${ring_bytes})
    callbacks:
    - set_scale(${scale})

documentation: |-
    Multiplies each number by Scale, and converts it to another type. An integer result is the nearest one in its type's range, and NaN gives 0. To plot a Decoder's weights, convert them from float64 to float32, and its iterations from uint32.

    Between a real type and complex64, the real side has the real parts. With Interleaved IQ it has pairs of I and Q instead.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, only Scale can change.

file_format: 1
