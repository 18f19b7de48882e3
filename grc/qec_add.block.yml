id: qec_add
label: GPU Add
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
    hide: part
-   id: num_inputs
    label: Inputs
    dtype: int
    default: '2'
    hide: part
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
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: qec_gpu
    dtype: ${ type }
    vlen: ${ vlen }
    multiplicity: ${ num_inputs }

outputs:
-   domain: qec_gpu
    dtype: ${ type }
    vlen: ${ vlen }

asserts:
- ${ vlen > 0 }
- ${ num_inputs > 0 }
- ${ ring_bytes >= 0 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.add('${type.numpy}', vlen=${vlen}, device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Adds its inputs. Integers wrap around.

file_format: 1
