id: qec_error_counter
label: Error Counter
category: '[QEC]/Sinks'
flags: [python]

parameters:
-   id: model
    label: Model
    dtype: raw
    default: model
-   id: with_status
    label: Status Input
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part
-   id: report
    label: Log at the End
    dtype: bool
    default: 'True'
    options: ['True', 'False']
    option_labels: ['Yes', 'No']
    hide: part

inputs:
-   label: predicted
    domain: stream
    dtype: byte
    vlen: ${ model.observable_bytes }
-   label: truth
    domain: stream
    dtype: byte
    vlen: ${ model.observable_bytes }
-   label: status
    domain: stream
    dtype: byte
    hide: ${ not with_status }

outputs:
-   label: failed
    domain: qec_gpu
    dtype: byte
    optional: true

asserts:
- ${ qec._grc.is_model(model) }

templates:
    imports: from gnuradio import qec
    make: |-
        qec.error_counter(${model}.num_observables, with_status=${with_status}, report=${report})

documentation: |-
    Counts mistakes, and apart from them the shots that the decoder gave up on or could not explain.

    It logs the failure rate with its 95% interval at the end. Its counts() can be read at any time. Failed is 1 for each shot that failed; Bit Rates turns that into a rate for a plot.

file_format: 1
