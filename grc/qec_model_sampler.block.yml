id: qec_model_sampler
label: Model Sampler
category: '[QEC]/Sources'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: raw
    default: model
-   id: num_shots
    label: Shots
    dtype: int
    default: '100000'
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
    dtype: int
    default: '0'
    hide: part

outputs:
-   label: detectors
    domain: qec_gpu
    dtype: byte
    vlen: ${ model.detector_bytes }
-   label: truth
    domain: qec_gpu
    dtype: byte
    vlen: ${ model.observable_bytes }
    optional: true

asserts:
- ${ num_shots >= 0 }
- ${ ring_bytes >= 0 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.model_sampler(${model}, num_shots=${num_shots}, seed=${seed},
            device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Samples the model's errors on the GPU.

    0 shots is no limit. With no seed, each run differs; a seed gives the same shots on every device.

file_format: 1
