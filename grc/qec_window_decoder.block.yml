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
    options: [auto, pymatching, matching, relay_bp, bp_osd, nv-qldpc-decoder, single_error_lut, multi_error_lut]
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
- ${ qec._grc.can_decode_windows(model, decoder, parameters, device) }
- ${ qec._grc.has_rounds(model, round_sizes, endless, repeats) }
- ${ 0 < num_patches <= 2**30 }
- ${ 0 <= step <= 2**16 }
- ${ 0 <= buffer_rounds <= 2**16 }
- ${ 0 <= max_backlog < 2**64 }
- ${ qec._grc.is_device(device) }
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

    Decoder and Parameters are as in the Decoder block. An item has one round of each of Patches copies of the model. Endless repeats the circuit's REPEAT block for ever, and Repeats replaces its count, unless 0. Round Sizes lists the detectors in each round, for a model that does not tell.

    For each round and patch it gives the observables that the shot's corrections flip so far, so a shot's last round has its prediction. Status is the worst so far.

    Step is the rounds that a window commits, and Buffer those that it sees on either side; 0 suits the model. It warns when more than Max Backlog rounds wait, unless that is 0.

    Device is auto (a GPU if there is one), cuda, cuda:N, host, a partition or a Device Mesh. Ring Bytes is the size of its buffers; 0 chooses.

file_format: 1
