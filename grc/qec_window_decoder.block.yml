id: qec_window_decoder
label: Window Decoder
category: '[QEC]/Decoding'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: raw
    default: model
-   id: decoder
    label: Decoder
    dtype: string
    default: auto
    options: [auto, pymatching, matching, belief_matching, relay_bp, bp_osd, ensemble, nv-qldpc-decoder, single_error_lut, multi_error_lut]
-   id: parameters
    label: Parameters
    dtype: raw
    default: dict()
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
-   id: step
    label: Step
    dtype: int
    default: '0'
    hide: part
-   id: buffer_rounds
    label: Buffer
    dtype: int
    default: '0'
    hide: part
-   id: max_backlog
    label: Max Backlog
    dtype: int
    default: '0'
    hide: ${ 'none' if max_backlog else 'part' }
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
-   label: rounds
    domain: qec_gpu
    dtype: byte
    vlen: ${ num_patches * ((max(round_sizes or model.round_sizes()) + 7) // 8) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_window_decoder(model, decoder, parameters, device, round_sizes, endless, repeats) }

outputs:
-   label: corrections
    domain: qec_gpu
    dtype: byte
    vlen: ${ num_patches * model.observable_bytes }
-   label: status
    domain: qec_gpu
    dtype: byte
    vlen: ${ num_patches }
    optional: true

asserts:
- ${ 0 < num_patches <= 2**30 }
- ${ 0 <= step <= 2**16 }
- ${ 0 <= buffer_rounds <= 2**16 }
- ${ 0 <= max_backlog < 2**64 }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.window_decoder(${model}, ${decoder}, num_patches=${num_patches}, endless=${endless},
            repeats=0 if ${endless} else ${repeats}, round_sizes=${round_sizes},
            step=${step}, buffer=${buffer_rounds}, max_backlog=${max_backlog},
            device=${device}, ring_bytes=${ring_bytes}, **${parameters})

documentation: |-
    Decodes rounds in parallel windows as they arrive, in constant memory.

    Decoder and Parameters are as in the Decoder block. Patches is the number of independent copies of the model, and an item has one round of each. Endless repeats the circuit's REPEAT block for ever. Repeats replaces that block's count, unless it is 0. Round Sizes lists the number of detectors in each round, for a model whose rounds cannot be found from it.

    For each round and patch, it outputs the observables that the shot's corrections have flipped so far, so a shot's last round has its prediction. Status is the worst status of the shot's windows so far.

    Step is the number of rounds that a window commits, and Buffer is the number of further rounds that it sees on either side. With 0, each is chosen from the model. The block warns when more than Max Backlog rounds are waiting, unless that is 0.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
