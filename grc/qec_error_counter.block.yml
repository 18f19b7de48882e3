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
    # The block's checks raise or return False. _grc.py says why they are here.
    optional: ${ qec._grc.check_model(model) }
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

templates:
    imports: from gnuradio import qec
    make: |-
        qec.error_counter(${model}.num_observables, with_status=${with_status}, report=${report})

documentation: |-
    Counts logical failures: wrong predictions, shots that the decoder gave up on, and shots that no errors explain. Each kind is counted separately.

    At the end it logs the failure rate with its 95% confidence interval. Its counts() method can be called at any time. The output Failed is 1 for each shot that failed, and a Bit Rates block turns that into a rate to plot.

    While the flowgraph runs, no parameter can change, so a slider on one has no effect.

file_format: 1
