id: qec_unpack_bits
label: Unpack Bits
category: '[QEC]/Bits'
flags: [python]

parameters:
-   id: num_bits
    label: Bits
    dtype: int
    default: '8'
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

outputs:
-   domain: qec_gpu
    dtype: byte
    vlen: ${ num_bits }

asserts:
- ${ 0 < num_bits <= 2**30 }
- ${ qec._grc.is_device(device) }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.unpack_bits(${num_bits}, device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Unpacks Stim's b8 into a byte for each bit, 0 or 1.

    Device is auto (a GPU if there is one), cuda, cuda:N, host, a partition or a Device Mesh. Ring Bytes is the size of its buffers; 0 chooses.

file_format: 1
