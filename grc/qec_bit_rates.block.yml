id: qec_bit_rates
label: Bit Rates
category: '[QEC]/Bits'
flags: [python]

parameters:
-   id: num_bits
    label: Bits an Item
    dtype: int
    default: model.num_detectors
-   id: num_items
    label: Items a Result
    dtype: int
    default: '10000'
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
    vlen: ${ max(1, (num_bits + 7) // 8) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_device(device) }

outputs:
-   domain: qec_gpu
    dtype: float
    vlen: ${ max(1, num_bits) }

asserts:
- ${ 0 < num_bits <= 2**28 }
- ${ 0 < num_items <= 2**30 }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: qec.bit_rates(${num_bits}, ${num_items}, device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    For each group of items, outputs the fraction of them in which each bit is set.

    On shots, that is how often each detector fires. With 1 bit, on an Error Counter's output, it is the logical error rate.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
