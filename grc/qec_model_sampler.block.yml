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
-   id: exact
    label: Exact
    dtype: bool
    default: 'False'
    hide: part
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
-   id: priors
    domain: message
    optional: true

outputs:
-   label: detectors
    domain: qec_gpu
    dtype: byte
    vlen: ${ model.detector_bytes }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: >-
        ${ qec._grc.check_model(model) or
        qec._grc.check_none_or_unsigned(seed, 64) or
        qec._grc.check_device(device) }
-   label: truth
    domain: qec_gpu
    dtype: byte
    vlen: ${ model.observable_bytes }
    optional: true

asserts:
- ${ 0 <= num_shots < 2**64 }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.model_sampler(${model}, num_shots=${num_shots}, seed=${seed}, exact=${exact},
            device=${device}, ring_bytes=${ring_bytes})
    callbacks:
    - set_model(${model})

documentation: |-
    Samples the model's errors on the GPU, and outputs the detectors and the true observables.

    With 0 shots it never ends. Without a seed, each run gives different shots. A seed gives the same shots on every device.

    A model only approximates Pauli channels and heralded noise. With Exact, the block samples the model's circuit as it is.

    The noise can change while it runs. It follows changes of the model, which must keep its numbers of detectors and observables. The message port Priors takes a probability for each of the model's errors as written.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, only the Model's noise can change.

file_format: 1
