id: qec_prior_learner
label: Prior Learner
category: '[QEC]/Decoding'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: raw
    default: model
-   id: update_shots
    label: Shots an Update
    dtype: int
    default: '100000'
-   id: forgetting_shots
    label: Forgetting Time (Shots)
    dtype: int
    default: '1000000'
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
-   label: detectors
    domain: qec_gpu
    dtype: byte
    vlen: ${ model.detector_bytes }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_model(model) or qec._grc.check_device(device) }

outputs:
-   id: priors
    domain: message
    optional: true

asserts:
- ${ 0 < update_shots < 2**64 }
- ${ 0 <= forgetting_shots < 2**64 }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.prior_learner(${model}, update_shots=${update_shots}, forgetting_shots=${forgetting_shots},
            device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Learns the probabilities of the model's errors from detection events, and follows their drift. Connect Priors to the message port of a Decoder that has the same model.

    It sends new priors after every Shots an Update shots, and the stream waits while it works them out. A shot's weight falls by a factor of e over the forgetting time. With 0, nothing is forgotten. No parameter can change while the flowgraph runs.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
