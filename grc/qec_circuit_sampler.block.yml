id: qec_circuit_sampler
label: Circuit Sampler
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

outputs:
-   label: detectors
    domain: stream
    dtype: byte
    vlen: ${ model.detector_bytes }
-   label: truth
    domain: stream
    dtype: byte
    vlen: ${ model.observable_bytes }
    optional: true

asserts:
- ${ model.circuit is not None }
- ${ num_shots >= 0 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.circuit_sampler(${model}.circuit, num_shots=${num_shots}, seed=${seed})

documentation: |-
    Samples the model's circuit with Stim, on all CPU cores. The model must be made from a circuit.

    0 shots is no limit. With no seed, each run differs.

file_format: 1
