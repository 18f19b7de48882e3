id: qec_decoder
label: Decoder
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
-   id: num_outputs
    label: Outputs
    dtype: enum
    default: '2'
    options: ['1', '2', '3', '4']
    option_labels:
    - Observables
    - Observables, status
    - Observables, status, weight
    - Observables, status, weight, iterations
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
-   label: detectors
    domain: qec_gpu
    dtype: byte
    vlen: ${ model.detector_bytes }

outputs:
-   label: observables
    domain: qec_gpu
    dtype: byte
    vlen: ${ model.observable_bytes }
-   label: status
    domain: qec_gpu
    dtype: byte
    hide: ${ int(num_outputs) < 2 }
-   label: weight
    domain: qec_gpu
    dtype: f64
    hide: ${ int(num_outputs) < 3 }
-   label: iterations
    domain: qec_gpu
    dtype: int
    hide: ${ int(num_outputs) < 4 }

asserts:
- ${ qec._grc.can_decode(model, decoder, parameters, device, num_outputs) }
- ${ qec._grc.is_device(device) }
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.decoder(${model}, ${decoder},
            outputs=${ ['observables', 'status', 'weight', 'iterations'][:int(num_outputs)] },
            device=${device}, ring_bytes=${ring_bytes}, **${parameters})

documentation: |-
    Decodes shots. auto is matching on a GPU and pymatching on the host, or relay_bp if the model cannot be matched.

    Parameters is a dictionary, such as dict(basis='Z', stop_nconv=5) for relay_bp; `gr-qec info` lists each decoder's.

    Every output that is shown must be connected. Status is 0 for solved, 1 for given up, and 2 if no error explains the syndrome. Weight is that of the chosen errors. Only belief propagation has iterations.

    Device is auto (a GPU if there is one), cuda, cuda:N, host, a partition or a Device Mesh. Ring Bytes is the size of its buffers; 0 chooses.

file_format: 1
