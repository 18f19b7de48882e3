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
    dtype: int
    default: '0'
    hide: part

outputs:
-   label: rounds
    domain: qec_gpu
    dtype: byte
    vlen: ${ num_patches * ((max(round_sizes or model.round_sizes()) + 7) // 8) }
-   label: truth
    domain: qec_gpu
    dtype: byte
    vlen: ${ num_patches * model.observable_bytes }
    optional: true

asserts:
- ${ num_patches > 0 }
- ${ repeats >= 0 }
- ${ num_shots >= 0 }
- ${ ring_bytes >= 0 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.round_sampler(${model}, num_patches=${num_patches}, endless=${endless},
            repeats=0 if ${endless} else ${repeats}, round_sizes=${round_sizes},
            num_shots=0 if ${endless} else ${num_shots}, seed=${seed},
            device=${device}, ring_bytes=${ring_bytes})

documentation: |-
    Samples the model's errors a round at a time, for a Window Decoder with the same Patches, Endless and Repeats.

    Endless repeats the circuit's REPEAT block for ever. Repeats replaces its count, unless 0. Truth has the observables that the shot's errors have flipped so far. 0 shots is no limit.

file_format: 1
