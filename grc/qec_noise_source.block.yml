id: qec_noise_source
label: GPU Noise Source
category: '[QEC]/Sources'
flags: [python]

parameters:
-   id: type
    label: Type
    dtype: enum
    default: complex
    options: [complex, float]
    option_attributes:
        numpy: [complex64, float32]
        size: [8, 4]
    hide: part
-   id: distribution
    label: Distribution
    dtype: enum
    default: gaussian
    options: [gaussian, uniform]
    option_labels: [Gaussian, Uniform]
-   id: amplitude
    label: Amplitude
    dtype: real
    default: '1'
-   id: vlen
    label: Vector Length
    dtype: int
    default: '1'
    hide: ${ 'part' if vlen == 1 else 'none' }
-   id: seed
    label: Seed
    dtype: raw
    default: None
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
-   id: amplitude
    domain: message
    optional: true

outputs:
-   domain: qec_gpu
    dtype: ${ type }
    vlen: ${ vlen }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_none_or_unsigned(seed, 64) or qec._grc.check_device(device) }

asserts:
- ${ 0 <= amplitude <= 3.4e38 }
- ${ 0 < vlen <= 2**30 // type.size }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.noise_source('${type.numpy}', ${amplitude}, distribution='${distribution}', vlen=${vlen},
            seed=${seed}, device=${device}, ring_bytes=${ring_bytes})
    callbacks:
    - set_amplitude(${amplitude})

documentation: |-
    Outputs white noise without end. Amplitude is the standard deviation of Gaussian noise, or the largest magnitude of uniform noise. Each part of a complex number gets it divided by the square root of 2.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, only Amplitude can change, also by a number on the message port.

file_format: 1
