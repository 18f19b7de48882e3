id: qec_detection_events
label: Detection Events
category: '[QEC]/Decoding'
flags: [python]

parameters:
-   id: source
    label: From
    dtype: enum
    default: circuit
    options: [circuit, matrix]
    option_labels: [The model's circuit, A matrix]
-   id: model
    label: Model
    # Text need not evaluate, so a flowgraph with a matrix needs no model.
    dtype: ${ 'raw' if source == 'circuit' else 'string' }
    default: model
    hide: ${ 'none' if source == 'circuit' else 'all' }
-   id: matrix
    label: Matrix Rows
    dtype: raw
    default: '[[0, 1], [1, 2]]'
    hide: &matrix_only ${ 'none' if source == 'matrix' else 'all' }
-   id: num_measurements
    label: Measurements
    dtype: int
    default: '3'
    hide: *matrix_only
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
-   label: measurements
    domain: qec_gpu
    dtype: byte
    vlen: ${ max(1, ((model.circuit.num_measurements if source == 'circuit' else num_measurements) + 7) // 8) }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: >-
        ${ source == 'circuit' and qec._grc.check_circuit(model) or
        source == 'matrix' and qec._grc.check_matrix(matrix, num_measurements) or
        qec._grc.check_device(device) }
-   label: sweep
    domain: qec_gpu
    dtype: byte
    vlen: ${ max(1, ((model.circuit.num_sweep_bits if source == 'circuit' else 0) + 7) // 8) }
    hide: ${ source != 'circuit' or model.circuit.num_sweep_bits == 0 }

outputs:
-   label: detectors
    domain: qec_gpu
    dtype: byte
    vlen: ${ max(1, ((model.num_detectors if source == 'circuit' else len(matrix)) + 7) // 8) }
-   label: truth
    domain: qec_gpu
    dtype: byte
    vlen: ${ model.observable_bytes if source == 'circuit' else 1 }
    optional: true
    hide: ${ source != 'circuit' }

asserts:
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        % if source == 'circuit':
        qec.detection_events(${model}.circuit, device=${device}, ring_bytes=${ring_bytes})
        % else:
        qec.detection_events(${matrix}, ${num_measurements}, device=${device}, ring_bytes=${ring_bytes})
        % endif

documentation: |-
    Turns raw measurements into detection events on the GPU.

    With a circuit, it also takes the sweep bits, if there are any, and outputs the observable flips. With a matrix it needs no model: row d of the matrix lists the measurements whose parity is detector d.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
