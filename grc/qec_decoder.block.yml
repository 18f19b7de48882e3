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
    options: [auto, pymatching, matching, belief_matching, relay_bp, bp_osd, ensemble, nv-qldpc-decoder, single_error_lut, multi_error_lut]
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
    hide: ${ 'all' if outputs else 'part' }
-   id: outputs
    label: Outputs by Name
    dtype: string
    default: ''
    hide: part
-   id: varying
    label: Varying Errors
    dtype: raw
    default: '[]'
    hide: part
-   id: priors
    label: Priors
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
-   label: detectors
    domain: qec_gpu
    dtype: byte
    vlen: ${ model.detector_bytes }
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_decoder(model, decoder, parameters, device, num_outputs, outputs) or qec._grc.check_priors(model, varying, priors) }
-   label: priors
    domain: qec_gpu
    dtype: float
    vlen: ${ max(len(varying), 1) }
    hide: ${ len(varying) == 0 }
-   domain: message
    id: priors
    optional: true

# These are the outputs in the table of fields, in its order. qec_gpu.domain.yml renumbers those that are shown.
outputs:
-   label: observables
    domain: qec_gpu
    dtype: ${ __import__('gnuradio.qec').qec._grc.port_type('observables') }
    vlen: ${ qec._grc.port_length('observables', model, decoder, parameters, num_outputs, outputs) }
    hide: ${ __import__('gnuradio.qec').qec._grc.is_hidden('observables', num_outputs, outputs) }
-   label: status
    domain: qec_gpu
    dtype: ${ __import__('gnuradio.qec').qec._grc.port_type('status') }
    vlen: ${ qec._grc.port_length('status', model, decoder, parameters, num_outputs, outputs) }
    hide: ${ __import__('gnuradio.qec').qec._grc.is_hidden('status', num_outputs, outputs) }
-   label: weight
    domain: qec_gpu
    dtype: ${ __import__('gnuradio.qec').qec._grc.port_type('weight') }
    vlen: ${ qec._grc.port_length('weight', model, decoder, parameters, num_outputs, outputs) }
    hide: ${ __import__('gnuradio.qec').qec._grc.is_hidden('weight', num_outputs, outputs) }
-   label: iterations
    domain: qec_gpu
    dtype: ${ __import__('gnuradio.qec').qec._grc.port_type('iterations') }
    vlen: ${ qec._grc.port_length('iterations', model, decoder, parameters, num_outputs, outputs) }
    hide: ${ __import__('gnuradio.qec').qec._grc.is_hidden('iterations', num_outputs, outputs) }
-   label: errors
    domain: qec_gpu
    dtype: ${ __import__('gnuradio.qec').qec._grc.port_type('errors') }
    vlen: ${ qec._grc.port_length('errors', model, decoder, parameters, num_outputs, outputs) }
    hide: ${ __import__('gnuradio.qec').qec._grc.is_hidden('errors', num_outputs, outputs) }
-   label: marginals
    domain: qec_gpu
    dtype: ${ __import__('gnuradio.qec').qec._grc.port_type('marginals') }
    vlen: ${ qec._grc.port_length('marginals', model, decoder, parameters, num_outputs, outputs) }
    hide: ${ __import__('gnuradio.qec').qec._grc.is_hidden('marginals', num_outputs, outputs) }
-   label: gap
    domain: qec_gpu
    dtype: ${ __import__('gnuradio.qec').qec._grc.port_type('gap') }
    vlen: ${ qec._grc.port_length('gap', model, decoder, parameters, num_outputs, outputs) }
    hide: ${ __import__('gnuradio.qec').qec._grc.is_hidden('gap', num_outputs, outputs) }

asserts:
- ${ 0 <= ring_bytes < 2**64 }

templates:
    imports: from gnuradio import qec
    make: |-
        <% from gnuradio.qec._grc import chosen_outputs %>\
        qec.decoder(${model}, ${decoder},
            outputs=${ chosen_outputs(num_outputs(), outputs()) },
            varying=${varying}, device=${device}, ring_bytes=${ring_bytes}, **${parameters})
        % if str(priors) != 'None':
        self.${id}.set_priors(${priors})
        % endif
    # Without Priors, the decoder follows its model. A model without noise has no errors to follow.
    callbacks:
    - |-
        % if str(priors) == 'None':
        (${model}).num_errors and self.${id}.set_priors((${model}).written_priors())\
        % else:
        set_priors(${priors})\
        % endif

documentation: |-
    Decodes shots. auto is matching on a GPU and pymatching on the host, or a quick ensemble if matching is unsound for the model.

    Parameters is a dictionary, such as dict(basis='Z', stop_nconv=5) for relay_bp; `gr-qec info` lists each decoder's.

    Outputs offers the usual sets of outputs. For any other set, list it in Outputs by Name, as in: status, errors. The names are observables, status, weight, iterations, errors, marginals and gap, and the ports are always in that order. Every output that is shown must be connected.

    Status is 0 for solved, 1 for given up, and 2 if no error explains the syndrome. Weight is that of the chosen errors. Errors has a packed bit for each error that the decoder chooses among, and marginals has a float for each. Only belief propagation has iterations and marginals. Gap is the complementary gap in nats, which says how sure the prediction is; matching, belief_matching and ensemble have it.

    Varying Errors lists the errors whose priors differ from shot to shot, by their positions in the model as it was written. With any, a second input takes a float for each, which is its probability in that shot.

    Priors is None for the model's own, which then follow the model's noise, or a probability for each of its errors as written. The message port takes the same as an f32vector, an f64vector or a PDU.

    Weight has the type f64, which stock blocks do not take. To save it, pass it through a GPU Copy with Output as Bytes, and then to a File Sink of 8 bytes.

    Device says where the block runs: auto (a GPU if there is one), cuda, cuda:N, host, a partition of a GPU, or a Device Mesh variable. Ring Bytes is the size of the circular buffers on its connections, and 0 chooses it from the item size.

    While the flowgraph runs, only Priors and the Model's noise can change.

file_format: 1
