id: qec_select_bits
label: Select Bits
category: '[QEC]/Bits'
flags: [python]

parameters:
-   id: num_bits
    label: Bits
    dtype: int
    default: '8'
-   id: indices
    label: Indices
    dtype: int_vector
    default: '[0]'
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
    dtype: byte
    vlen: ${ (num_bits + 7) // 8 }

outputs:
-   domain: qec_gpu
    dtype: byte
    vlen: ${ max(1, (len(indices) + 7) // 8) }

asserts:
- ${ num_bits > 0 }
- ${ min(indices, default=0) >= 0 and max(indices, default=0) < num_bits }
- ${ ring_bytes >= 0 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.select_bits(${num_bits}, ${indices}, device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Bit k of its output is bit indices[k] of its input. Both are packed as Stim's b8.

file_format: 1
