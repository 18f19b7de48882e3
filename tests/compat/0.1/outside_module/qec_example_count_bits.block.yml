id: qec_example_count_bits
label: Count Bits
category: '[QEC Example]'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: raw
    default: model

inputs:
-   domain: qec_gpu
    dtype: byte
    vlen: ${ model.detector_bytes }

outputs:
-   domain: qec_gpu
    dtype: int

templates:
    imports: import qec_example
    make: qec_example.count_bits(${model}.detector_bytes)

documentation: Counts the detectors that fired in each shot.

file_format: 1
