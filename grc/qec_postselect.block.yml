id: qec_postselect
label: Post-select
category: '[QEC]/Decoding'
flags: [python]

parameters:
-   id: rule
    label: Discard by
    dtype: enum
    default: gap
    options: [gap, mask]
    option_labels: [Gap, Mask]
-   id: min_gap
    label: Least Gap
    dtype: real
    default: '5'
    hide: ${ 'none' if rule == 'gap' else 'all' }
-   id: mask
    label: Mask
    dtype: raw
    default: bytes([1])
    hide: ${ 'none' if rule == 'mask' else 'all' }
-   id: itemsizes
    label: Item Sizes
    dtype: int_vector
    default: '[1, 1, 1]'

inputs:
-   label: by
    domain: stream
    dtype: ${ 'float' if rule == 'gap' else 'byte' }
    vlen: ${ 1 if rule == 'gap' else len(mask) }
-   label: a
    domain: stream
    dtype: byte
    vlen: ${ [*itemsizes, 1][0] }
-   label: b
    domain: stream
    dtype: byte
    vlen: ${ [*itemsizes, 1, 1][1] }
    hide: ${ len(itemsizes) < 2 }
-   label: c
    domain: stream
    dtype: byte
    vlen: ${ [*itemsizes, 1, 1, 1][2] }
    hide: ${ len(itemsizes) < 3 }
-   id: min_gap
    domain: message
    optional: true

outputs:
-   label: a
    domain: qec_gpu
    dtype: byte
    vlen: ${ [*itemsizes, 1][0] }
-   label: b
    domain: qec_gpu
    dtype: byte
    vlen: ${ [*itemsizes, 1, 1][1] }
    hide: ${ len(itemsizes) < 2 }
-   label: c
    domain: qec_gpu
    dtype: byte
    vlen: ${ [*itemsizes, 1, 1, 1][2] }
    hide: ${ len(itemsizes) < 3 }

asserts:
- ${ 1 <= len(itemsizes) <= 3 and min(itemsizes) >= 1 }
- ${ min_gap >= 0 }
- ${ rule == 'gap' or (isinstance(mask, bytes) and len(mask) >= 1) }

templates:
    imports: from gnuradio import qec
    make: |-
        % if rule == 'gap':
        qec.postselect(${itemsizes}, min_gap=${min_gap})
        % else:
        qec.postselect(${itemsizes}, mask=${mask})
        % endif
    callbacks:
    - set_min_gap(${ min_gap if rule == 'gap' else 0 })

documentation: |-
    Passes on up to three streams of the same shots, without the shots that it discards. Item Sizes has the bytes in an item of each stream.

    The first input decides. By Gap, it is a decoder's gap, and a shot is discarded if that is less than Least Gap, in nats. By Mask, it has as many bytes as Mask, and a shot is discarded if it has any of the mask's bits. Put such a block before the decoder to discard shots by their detectors, so that those are never decoded.

    Its num_kept() and num_discarded() methods can be called at any time.

    While the flowgraph runs, only Least Gap can change, also by a number on the message port.

file_format: 1
