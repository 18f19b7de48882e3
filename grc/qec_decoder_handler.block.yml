id: qec_decoder_handler
label: Decoder Handler
category: '[QEC]/Server'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: raw
    default: model
-   id: decoder_id
    label: Decoder Id
    dtype: int
    default: '0'
-   id: decoder
    label: Decoder
    dtype: string
    default: auto
    options: [auto, pymatching, matching, belief_matching, relay_bp, bp_osd, ensemble, nv-qldpc-decoder, single_error_lut, multi_error_lut, sliding_window]
-   id: parameters
    label: Parameters
    dtype: raw
    default: dict()
-   id: dispatch
    label: Dispatch
    dtype: enum
    default: host
    options: [host, device_graph, shared]
-   id: scheduler
    label: Graph Scheduler
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: ${ 'part' if dispatch == 'device_graph' else 'all' }
-   id: windows
    label: Windows
    dtype: raw
    default: None
    hide: ${ 'part' if windows is None else 'none' }
-   id: takes_detectors
    label: Takes Detectors
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
-   id: detector_matrix
    label: Detector Matrix
    dtype: raw
    default: None
    hide: part
-   id: fail_on_give_up
    label: Fail on Give-up
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
-   id: check_counter
    label: Check Counter
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
-   id: gap
    label: Gap
    dtype: bool
    default: 'False'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
-   id: device
    label: Device
    dtype: string
    default: auto
    options: [auto, cuda, host]
    hide: part

inputs:
-   id: calls
    domain: qec_calls
    dtype: message
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: >-
        ${ qec._grc.check_decoder_handler(model, decoder, parameters, device, dispatch, windows, detector_matrix) or
        qec._grc.check_dispatchers(dict(host='host', device_graph='device', shared='both')[dispatch], 'Dispatch') }

asserts:
- ${ not gap or windows is None }
- ${ 0 <= decoder_id < 2**32 }
- ${ detector_matrix is None or not takes_detectors }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.decoder_handler(${model}, ${decoder}, decoder_id=${decoder_id}, dispatch='${dispatch}',
            scheduler=${scheduler if dispatch == 'device_graph' else False}, device=${device},
            detector_matrix=${detector_matrix}, takes_detectors=${takes_detectors},
            fail_on_give_up=${fail_on_give_up}, check_counter=${check_counter},
            windows=${windows}, gap=${gap}, **${parameters})

documentation: |-
    Serves the calls enqueue_syndromes, get_corrections and reset_decoder for one decoder. Decoder and Parameters are as in the Decoder block.

    For the dispatch host, connect a Host Dispatcher. For device_graph, connect a Device Dispatcher. For shared, connect one of each, on the same ring. That ring also accepts calls for the flowgraph's other decoders.

    Clients enqueue the measurements of the model's circuit. If the model has no circuit, or Takes Detectors is set, they enqueue detectors. With a Detector Matrix they enqueue raw bits, and each row of the matrix lists the bits whose parity is one detector.

    To decode rounds as they arrive, give Windows a dictionary, such as dict(endless=True).

    With Gap, the block also serves get_corrections_with_gap.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
