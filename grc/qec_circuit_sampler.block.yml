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
-   id: measurements
    label: Raw Measurements
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: ${ 'none' if measurements else 'part' }

outputs:
-   label: shots
    domain: stream
    dtype: byte
    vlen: ${ max(1, (model.circuit.num_measurements + 7) // 8) if measurements else model.detector_bytes }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_circuit(model) or qec._grc.check_none_or_unsigned(seed, 64) }
-   label: truth
    domain: stream
    dtype: byte
    vlen: ${ model.observable_bytes }
    optional: true
    hide: ${ measurements }

asserts:
- ${ 0 <= num_shots < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.circuit_sampler(${model}.circuit, num_shots=${num_shots}, seed=${seed},
            measurements=${measurements})
    # GRC finds a variable in a callback only if no dot follows its name.
    callbacks:
    - set_circuit((${model}).circuit)

documentation: |-
    Samples the model's circuit with Stim, on all CPU cores. The model must be made from a circuit.

    With 0 shots it never ends. Without a seed, each run gives different shots. It outputs either the detectors and the true observables, or the raw measurements. While it runs, it follows changes of the model that keep those sizes.

    While the flowgraph runs, only the Model's noise can change.

file_format: 1
