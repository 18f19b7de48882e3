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
    category: Advanced
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: qec_gpu
    dtype: byte
    vlen: ${ (num_bits + 7) // 8 }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_device(device) }

outputs:
-   domain: qec_gpu
    dtype: byte
    vlen: ${ max(1, (len(indices) + 7) // 8) }

asserts:
- ${ 0 < num_bits <= 2**30 }
- ${ all(0 <= index < num_bits for index in indices) }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.select_bits(${num_bits}, ${indices}, device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Bit k of its output is bit indices[k] of its input. Both are packed as Stim's b8.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
