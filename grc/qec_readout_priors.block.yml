id: qec_readout_priors
label: Readout Priors
category: '[QEC]/Readout'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: raw
    default: model
-   id: decoder_model
    label: Decoder's Model
    dtype: raw
    default: None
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
-   label: reliability
    domain: qec_gpu
    dtype: byte
    vlen: ${ max(1, model.circuit.num_measurements) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: >-
        ${ qec._grc.check_misreadings(model, decoder_model) or qec._grc.check_device(device) }

outputs:
-   label: priors
    domain: qec_gpu
    dtype: float
    vlen: ${ qec._grc.count_misread_errors(model, decoder_model) }

asserts:
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.readout_priors(${model}.circuit, model=(${decoder_model}) or ${model},
            device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Turns the reliabilities from a Soft Discriminator into each shot's priors. A measurement's own probability of being misread replaces the circuit's mean rate, as in M(0.01).

    Model must be made from a circuit. If the decoder has another model of that circuit, such as a learned one, give it as Decoder's Model. No parameter can change while the flowgraph runs.

    Connect the output to a Decoder whose Varying Errors is qec.readout_priors.varying_errors(model.circuit, model=model), with the decoder's model as the second argument.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
