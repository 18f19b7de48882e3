id: qec_round_sampler
label: Round Sampler
category: '[QEC]/Sources'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: raw
    default: model
-   id: num_patches
    label: Patches
    dtype: int
    default: '1'
-   id: endless
    label: Endless
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
-   id: repeats
    label: Repeats
    dtype: int
    default: '0'
    hide: ${ 'all' if endless else 'part' }
-   id: round_sizes
    label: Round Sizes
    dtype: int_vector
    default: '[]'
    hide: part
-   id: num_shots
    label: Shots
    dtype: int
    default: '1000'
    hide: ${ 'all' if endless else 'none' }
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

outputs:
-   label: rounds
    domain: qec_gpu
    dtype: byte
    vlen: ${ num_patches * ((max(round_sizes or model.round_sizes()) + 7) // 8) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: >-
        ${ qec._grc.check_rounds(model, round_sizes, endless, repeats) or
        qec._grc.check_none_or_unsigned(seed, 64) or
        qec._grc.check_device(device) }
-   label: truth
    domain: qec_gpu
    dtype: byte
    vlen: ${ num_patches * model.observable_bytes }
    optional: true

asserts:
- ${ 0 < num_patches <= 2**30 }
- ${ endless or 0 <= num_shots < 2**64 }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.round_sampler(${model}, num_patches=${num_patches}, endless=${endless},
            repeats=0 if ${endless} else ${repeats}, round_sizes=${round_sizes},
            num_shots=0 if ${endless} else ${num_shots}, seed=${seed},
            device=${device}, ring_bytes=${ring_bytes})
    callbacks:
    - set_model(${model})

documentation: |-
    Samples the model's errors one round at a time, for a Window Decoder with the same Patches, Endless and Repeats.

    Endless repeats the circuit's REPEAT block for ever. Repeats replaces that block's count, unless it is 0. Round Sizes lists the number of detectors in each round, for a model whose rounds cannot be found from it. The output Truth has the observables that the shot's errors have flipped so far.

    With 0 shots it never ends. Without a seed, each run gives different rounds.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, only the Model's noise can change.

file_format: 1
