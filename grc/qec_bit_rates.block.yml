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
    dtype: int
    default: '0'
    hide: part

inputs:
-   domain: qec_gpu
    dtype: byte
    vlen: ${ max(1, (num_bits + 7) // 8) }

outputs:
-   domain: qec_gpu
    dtype: float
    vlen: ${ max(1, num_bits) }

asserts:
- ${ num_bits > 0 }
- ${ 0 < num_items <= 2**30 }
- ${ ring_bytes >= 0 }

templates:
    imports: from gnuradio import qec
    make: qec.bit_rates(${num_bits}, ${num_items}, device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Gives the share of each group of items that has each bit set, for a plot.

    On shots, that is how often each detector fires. With 1 bit, on an Error Counter's output, it is the logical error rate.

file_format: 1
